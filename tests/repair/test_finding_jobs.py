"""Search, saved views and the menu."""

import pytest
from selectolax.lexbor import LexborHTMLParser

from jobs.errors import NotAllowed, NotFound, Refusal
from repair.actions.repair import repair
from repair.actions.saved_views import delete_view, save_view
from tests.support.scenario import AS_GIVEN, article, town


def texts(reply, selector):
    return [node.text().strip() for node in LexborHTMLParser(reply.text).css(selector)]


@pytest.mark.parametrize(
    ("address", "query", "found"),
    [
        ("/", "/new-ash/", ["2"]),
        ("/", "https://atlas.example/new-ash/?utm=1#top", ["2"]),
        ("/", "atlas.example/new%2Dash/", ["2"]),
        ("/jobs/", "https://atlas.example/new-ash/", ["2", "1"]),
        ("/", "/far-too-long-a-name/", ["3"]),
        ("/", "The URL is taken", ["2"]),
        ("/jobs/", "url is TAKEN", ["2"]),
        ("/", "/nowhere/", []),
        ("/", "http://[%00/%", []),
    ],
)
def test_a_job_is_found_by_the_url_it_wants_an_address_or_its_problem(
    scenario, as_, editor, address, query, found
):
    scenario.apply(limits={"title": {"max": 10}})
    scenario.run(town(1, "New Ash"), town(2, "New Ash", "Surrey"), town(3, "Far too long a name"))

    links = LexborHTMLParser(as_(editor).get(address, {"q": query}).text).css(".row-link")
    assert [link.attrs["href"].split("/")[2] for link in links] == [
        str(scenario.job(key).pk) for key in found
    ]


@pytest.mark.parametrize("how", ["typed", "worked out", "taken"])
def test_a_wanted_url_is_found_in_any_case_of_any_alphabet(scenario, as_, editor, how):
    scenario.apply(gates=["approval"], **AS_GIVEN)
    if how == "taken":
        scenario.run(article(1, title="First", path="/лида/"))
    job = scenario.run(article(2, title="Second", path="/x/" if how == "typed" else "/лида/"))
    if how == "typed":
        repair(editor, job, values={"path": "/лида/"}, rerun=None, reason="Because.")

    assert "Second" in texts(as_(editor).get("/jobs/", {"q": "/ЛИДА/"}), ".row-link")


@pytest.mark.parametrize("address", ["/jobs/", "/pages/"])
def test_a_live_page_is_found_in_any_case_of_any_alphabet(scenario, as_, editor, address):
    scenario.run(town(1, "Évry"), town(2, "Лида"), town(3, "Ashford"))

    for query, title in [("évry", "Évry"), ("лида", "Лида"), ("ASH", "Ashford")]:
        assert texts(as_(editor).get(address, {"q": query}), ".row-link") == [title]


def test_a_view_is_its_owners_unless_it_is_shared(scenario, as_, editor, colleague, lead):
    address = "/?tab=mine&code=url_conflict&after=abc"
    as_(editor).post("/views/", {"name": " <b>Own</b> ", "address": address})
    shared = save_view(editor, name="For all", address="/pages/", shared=True)
    link = LexborHTMLParser(as_(editor).get("/").text).css_first(".filters .label-line a")

    assert (link.text(), link.attrs["href"]) == ("<b>Own</b>", "/?tab=mine&code=url_conflict")
    assert texts(as_(colleague).get("/jobs/"), ".filters .label-line a") == ["For all"]
    with pytest.raises(NotFound):
        delete_view(lead, shared.pk - 1)
    with pytest.raises(NotAllowed):
        delete_view(colleague, shared.pk)
    delete_view(lead, shared.pk)
    assert texts(as_(colleague).get("/"), ".filters .label-line a") == []


@pytest.mark.parametrize("address", ["//evil.example/", "javascript:alert(1)", "/admin/", ""])
def test_a_view_can_lead_only_to_a_list(editor, as_, address):
    with pytest.raises(Refusal):
        save_view(editor, name="Go", address=address, shared=True)
    assert as_(editor).post("/views/", {"name": "Go", "address": address}).url == "/"


@pytest.mark.parametrize(
    ("role", "more"), [("editor", []), ("lead", ["Set-up"]), ("engineer", ["Set-up"])]
)
def test_the_menu_has_at_most_five_places(request, as_, role, more):
    reply = as_(request.getfixturevalue(role)).get("/audit/")

    assert texts(reply, "nav[aria-label=Main] a") == [
        "Repair",
        "Reviews",
        "Pages",
        "Insights",
        *more,
    ]
    assert texts(reply, "nav [aria-current]")[:2] == ["Insights", "Audit log"]
