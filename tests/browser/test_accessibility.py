from io import BytesIO

import pytest
from axe_playwright_python.sync_playwright import Axe

from jobs.accounts import links
from jobs.models import Alert, Decision
from repair.actions.abandon import abandon
from repair.actions.claim import claim
from repair.actions.propose import propose
from repair.actions.repair import repair
from repair.actions.review import review
from repair.imports.actions import upload_file
from tests.support.batches import previewed, started
from tests.support.scenario import FOUR_GATES, town

# axe cannot enter a sandboxed frame, which holds the team's own content in any case.
OPTIONS = {
    "resultTypes": ["violations"],
    "iframes": False,
    "preload": False,  # It would copy style sheets inline, which our policy forbids.
    "rules": {"target-size": {"enabled": True}},
}
UNFOLD = "document.querySelectorAll('details:not(.menu)').forEach(each => each.open = true)"
OVERFLOWS = "document.documentElement.scrollWidth > innerWidth"


@pytest.fixture
def screens(scenario, editor, reviewer, lead):
    scenario.apply(model={"url": "https://model.example", "name": "m"})
    stuck = claim(lead, scenario.conflict())
    repair(lead, stuck, values={"title": "Ashford, Surrey"}, rerun=None, reason="Clearer.")
    articles = scenario.apply(
        "articles", gates=FOUR_GATES, contract={"goal": "Help.", "due_days": 0}
    )
    scenario.add(town(3, "Guys Hill", "40% of Kent"), pipeline="articles")
    scenario.run()
    review(reviewer, scenario.job(3), Decision.APPROVE)
    repair(editor, scenario.job(3), values={"title": "Changed"}, reason="Edit.")
    scenario.run()
    proposal = propose(
        editor, articles, title="Tides", terms={"references": ["https://a.example/"]}
    )
    scenario.run(town(1, "Ashford", "Essex"))
    scenario.run(town(4))
    dropped = abandon(lead, scenario.run(town(4, region="")), reason="A bad row.")
    conflict = scenario.conflict_with_a_post()
    scenario.add(town(5, "Deal"), town(6, "Deal", "Fife"), hold=True)
    launch = previewed(lead, "resume", {"list": "jobs", "tab": "paused"})
    sample = launch.items.filter(forecast="passes").get()
    begun = started(lead, "edit", field="title", value="New")
    rows = {"name": "a.csv", "size": 1}
    files = [
        upload_file(lead, into, **rows, file=BytesIO(b"id,name\n9,A")) for into in (articles, None)
    ]
    scenario.tamper("/ashford/", "index, follow", "noindex")
    scenario.recheck()
    stuck.suggestions.create(
        ask="fix", asked_by=lead.user, values={"title": "x"}, answered_at=stuck.created_at
    )
    scenario.run(town(7, "Lydd", ""))
    repair(editor, scenario.job(7), values={"region": "Kent"}, reason="It was empty.")
    scenario.run(town(7, "Lydd", "Fife"))
    Alert.objects.create(key="x", kind="spike", message="It broke.", link="/")
    jobs = [*files, conflict, stuck, scenario.job(1), scenario.job(3), proposal, dropped]
    return [
        *("/", "/?q=nothing", "/reviews/", "/board/", "/board/propose/", "/jobs/", "/audit/"),
        *("/sites/", "/sites/atlas/", "/pipelines/towns/", "/accounts/login/", "/none/"),
        *("/pipelines/", "/people/", f"/people/{editor.user.pk}/", "/routing/", "/channels/"),
        *("/new/site/?kind=wordpress", "/new/channel/?kind=slack", "/new/team/", "/new/rule/"),
        *("/disagreements/", "/gone/", "/pipelines/towns/source/"),
        *("/admin/", "/admin/jobs/pipeline/", f"/admin/jobs/pipeline/{articles.pk}/change/"),
        *("/admin/jobs/job/", f"/admin/jobs/job/{stuck.pk}/change/", "/admin/jobs/rule/add/"),
        *(f"/admin/jobs/job/{stuck.pk}/history/", f"/admin/jobs/pipeline/{articles.pk}/history/"),
        *("/pages/", scenario.page(1).get_absolute_url(), "/sites/blog/", "/imports/"),
        *("/dashboard/", "/alerts/", "/accounts/mail/", "/accounts/password/"),
        *("/accounts/forgotten/", links.path_for(editor.user)),
        *("/grid/?field=title", "/causes/", "/batches/", "/batches/new/", f"/batches/{begun.pk}/"),
        *(f"/batches/{launch.pk}/{end}" for end in ("", "?show=contests", f"sample/{sample.pk}/")),
        *(job.get_absolute_url() for job in jobs),
        *(f"/jobs/{scenario.job(3).pk}/{part}/" for part in ("review", "contract")),
    ]


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 390)])
def test_axe_finds_no_violation_on_any_screen(screens, visit, lead, engineer, scheme, width):
    lead.user.groups.add(*engineer.user.groups.all())
    page, found = visit(lead), []
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 900})
    for address in screens:
        page.goto(address)
        page.evaluate(UNFOLD)
        for violation in Axe().run(page, options=OPTIONS).response["violations"]:
            found += [(address, violation["id"], node["html"][:150]) for node in violation["nodes"]]
        if page.evaluate(OVERFLOWS):
            found.append((address, "wider than the window"))

    assert found == [], "\n".join(map(str, found))
