import pytest

from jobs.errors import Refusal
from jobs.models import Page, Pipeline, SitePost, State
from repair.actions.abandon import abandon
from repair.actions.adopt import adopt_posts
from repair.actions.edit_pipeline import Edit, edit_pipeline
from repair.actions.hide import restore, unlist, withdraw
from repair.actions.repair import repair
from repair.actions.resolve_conflict import resolve_conflict
from repair.actions.revise import revise
from repair.actions.roll_back import roll_back
from tests.support.pages import parse
from tests.support.scenario import AS_GIVEN, article, png
from tests.support.wordpress.reading import head_of, sitemap_of, warnings_of

WHY = {"reason": "Because."}
TITLE = 'Vans & men <b> "50%ab" \\ [gallery] 20% off'
SEO = {"seo_title": TITLE, "description": "Who moves you, and for how much."}
ELSEWHERE = "https://other.example/caf%C3%A9/?a=1&b=2"
ALL_FOUR = [("mendery",), ("mendery", "yoast"), ("mendery", "rank-math"), ("rank-math",)]
EVERY_WAY = [*ALL_FOUR, ("yoast",)]
DESCRIPTION_KEYS = {
    "mendery": "_mendery_description",
    "yoast": "_yoast_wpseo_metadesc",
    "rank-math": "rank_math_description",
}


def with_plugins(ways):
    return pytest.mark.parametrize("plugins", ways, ids="+".join)


def lose_the_first_reply_of_each_kind(wordpress):
    lost = []

    def fault(point, when):
        is_first = when == "after" and point in wordpress.proxy.writes and point not in lost
        lost.extend([point] if is_first else [])
        return is_first

    wordpress.proxy.writes, wordpress.proxy.fault = [], fault
    return lost


def hide_despite_a_lost_reply(scenario, page):
    for _ in range(3):
        Page.objects.exclude(hide_at=None).update(hide_at=page.created_at)
        scenario.run()


def edit(scenario, editor, **values):
    repair(editor, revise(editor, scenario.job(1), **WHY), values=values, **WHY)
    scenario.run_out_the_retries()
    return scenario.job(1)


@with_plugins(ALL_FOUR)
def test_a_custom_post_is_published_unlisted_and_restored_though_replies_are_lost(
    scenario, wordpress, web, editor, plugins
):
    wordpress.activate("shop", "acf", *plugins)
    web.pages["/van.png"] = (200, png(3))
    mapping = {"meta.price": "price", "acf.town": "town", "area": "area"}
    scenario.site |= {"post_type": "mover"}
    scenario.apply(
        **AS_GIVEN, site_fields=mapping, source={"allow_hosts": [web.host]}, retry={"retries": 20}
    )
    row = article(1, path="/movers/deal/", price="120.5", town="Deal", area="Kent > Dover", **SEO)
    scenario.add(row | {"image": f"{web.url}/van.png", "image_alt": "A red van"})
    lost = lose_the_first_reply_of_each_kind(wordpress)
    scenario.run_out_the_retries()

    job, url = scenario.job(1), f"{wordpress.url}/firms/deal/"
    listed = {"title": TITLE, "description": SEO["description"], "canonical": url, "noindex": False}
    assert {"upload", "describe", "create", "make term", "fill", "publish"} <= set(lost)
    assert (job.state, job.page.url, head_of(wordpress, url)) == (State.COMPLETED, url, listed)
    [post], [image] = wordpress.posts("movers"), wordpress.posts("media")
    areas = {term["name"]: term for term in wordpress.call("GET", "areas")}
    assert (post["meta"]["price"], post["acf"]["town"]) == (120.5, "Deal")
    assert (post["areas"], areas["Dover"]["parent"]) == (
        [areas["Dover"]["id"]],
        areas["Kent"]["id"],
    )
    assert (post["featured_media"], image["alt_text"]) == (image["id"], "A red van")
    assert wordpress.visit(image["source_url"]).content == png(3)
    assert url in sitemap_of(wordpress, "mover")

    lost = lose_the_first_reply_of_each_kind(wordpress)
    unlist(editor, job, **WHY)
    hide_despite_a_lost_reply(scenario, job.page)
    head = head_of(wordpress, url)
    assert (bool(lost), scenario.page(1).visibility, head["noindex"]) == (True, "unlisted", True)
    assert (head["title"], head["description"]) == (TITLE, SEO["description"])
    assert "mendery" not in plugins or url not in sitemap_of(wordpress, "mover")

    lost = lose_the_first_reply_of_each_kind(wordpress)
    restore(editor, job, **WHY)
    scenario.run_out_the_retries()
    assert (bool(lost), scenario.job(1).state) == (True, State.COMPLETED)
    assert (scenario.page(1).visibility, head_of(wordpress, url)) == ("published", listed)
    assert url in sitemap_of(wordpress, "mover")

    lose_the_first_reply_of_each_kind(wordpress)
    job = edit(scenario, editor, canonical=ELSEWHERE, body="Moved on.", price="99")
    assert (job.state, job.page.visibility) == (State.COMPLETED, "unlisted")
    assert head_of(wordpress, url) == listed | {"canonical": ELSEWHERE}
    assert "mendery" not in plugins or url not in sitemap_of(wordpress, "mover")

    roll_back(editor, job, **WHY)
    scenario.run_out_the_retries()
    assert (scenario.job(1).state, head_of(wordpress, url)) == (State.COMPLETED, listed)
    assert wordpress.posts("movers")[0]["meta"]["price"] == 120.5
    assert (scenario.recheck().get("faulty"), scenario.breaches()) == (None, [])


def test_yoast_alone_takes_the_title_and_description_of_a_post_and_says_what_else_it_lacks(
    scenario, wordpress, editor
):
    wordpress.activate("yoast")
    scenario.apply(**AS_GIVEN)
    scenario.run(
        article(1, **SEO), article(2, post_type="page", **SEO), article(3, robots="noindex")
    )

    head = head_of(wordpress, scenario.page(1).url)
    assert (head["title"], head["description"]) == (TITLE, SEO["description"])
    assert scenario.job(2).state == State.COMPLETED
    [said] = [each for each in warnings_of(scenario.job(2)) if "plugin" in each]
    assert said.startswith("atlas could not be sent the SEO title and meta description.")
    assert (scenario.job(3).code, scenario.page(3).visibility) == ("cannot_unlist", "staged")

    wordpress.activate("mendery")
    repair(editor, scenario.job(3), **WHY)
    scenario.run()
    assert head_of(wordpress, scenario.page(3).url)["noindex"]


@with_plugins(EVERY_WAY)
def test_a_value_that_is_emptied_goes_back_to_the_sites_own(scenario, wordpress, editor, plugins):
    wordpress.activate(*plugins)
    scenario.apply(**AS_GIVEN)
    scenario.run(article(1, **SEO))
    job = edit(scenario, editor, seo_title="")

    assert job.state == State.COMPLETED
    assert head_of(wordpress, job.page.url)["title"].startswith("Article 1 ")


@with_plugins(EVERY_WAY)
@pytest.mark.parametrize("choice", ["overwrite", "adopt"])
def test_someone_elses_value_is_replaced_only_when_a_person_chooses_that(
    scenario, wordpress, editor, lead, plugins, choice
):
    wordpress.activate(*plugins)
    pipeline = scenario.apply(**AS_GIVEN, seo=False)
    url = scenario.run(article(1, **SEO)).page.url
    assert TITLE not in head_of(wordpress, url).values()
    wordpress.set_meta(wordpress.post(), DESCRIPTION_KEYS[plugins[-1]], "Tuned by hand.")

    edit_pipeline(lead, pipeline, Edit(seo=True), **WHY)
    job = edit(scenario, editor, body="New text.")
    assert job.failure.message == "The page's meta description on atlas came from someone else."
    assert head_of(wordpress, url)["description"] == "Tuned by hand."

    resolve_conflict(editor, job, choice=choice, **WHY)
    scenario.run()
    wanted = SEO["description"] if choice == "overwrite" else "Tuned by hand."
    assert (scenario.job(1).state, scenario.fields(1)["description"]) == (State.COMPLETED, wanted)
    assert head_of(wordpress, url)["description"] == wanted


@with_plugins(EVERY_WAY)
def test_an_edit_there_of_a_value_of_ours_is_a_conflict(scenario, wordpress, editor, plugins):
    wordpress.activate(*plugins)
    scenario.apply(**AS_GIVEN)
    url = scenario.run(article(1, **SEO)).page.url
    wordpress.set_meta(wordpress.post(), DESCRIPTION_KEYS[plugins[-1]], "Tuned by hand.")

    assert edit(scenario, editor, description="Another.").code == "cms_conflict"
    assert head_of(wordpress, url)["description"] == "Tuned by hand."


def test_a_value_there_that_the_page_has_no_say_on_stays_and_is_no_conflict(
    scenario, wordpress, editor
):
    wordpress.activate("mendery", "yoast")
    scenario.apply(**AS_GIVEN)
    url = scenario.run(article(1)).page.url
    wordpress.set_meta(wordpress.post(), "_yoast_wpseo_title", "Theirs")

    assert edit(scenario, editor, body="New text.").state == State.COMPLETED
    assert head_of(wordpress, url)["title"] == "Theirs"


def test_an_adopted_post_brings_its_values_and_keeps_them(scenario, wordpress, editor, lead):
    wordpress.activate("mendery", "yoast")
    post = wordpress.write("Old", content="Words.")
    wordpress.set_meta(post, "_yoast_wpseo_metadesc", "Tuned by hand.")
    wordpress.set_meta(post, "_yoast_wpseo_title", "%%title%% for less")
    pipeline = scenario.apply(**AS_GIVEN)
    scenario.run()
    adopt_posts(lead, pipeline, posts=[SitePost.objects.get().remote_id], **WHY)
    scenario.run()
    key = f"post-{post['id']}"
    repair(editor, revise(editor, scenario.job(key), **WHY), values={"title": "New"}, **WHY)
    scenario.run()

    assert (scenario.job(key).state, scenario.fields(key)["description"]) == (
        State.COMPLETED,
        "Tuned by hand.",
    )
    assert wordpress.post()["mendery"]["seo"]["seo_title"] == "%%title%% for less"


@with_plugins([("mendery",), ("rank-math",)])
def test_a_page_that_was_unlisted_and_then_withdrawn_comes_back_indexable(
    scenario, wordpress, editor, plugins
):
    wordpress.activate(*plugins)
    scenario.apply(**AS_GIVEN)
    job = scenario.run(article(1, **SEO))
    for action in (unlist, withdraw, restore):
        action(editor, job, **WHY)
        scenario.run()

    head = head_of(wordpress, job.page.url)
    assert (scenario.job(1).state, head["noindex"], head["title"]) == ("completed", False, TITLE)


def test_an_seo_value_that_arrived_for_an_abandoned_job_is_on_the_record(
    scenario, wordpress, editor
):
    wordpress.activate("mendery")
    scenario.apply(**AS_GIVEN, retry={"retries": 0})
    job = scenario.run(article(1))
    repair(editor, revise(editor, job, **WHY), values={"seo_title": "Late"}, **WHY)
    wordpress.proxy.cut_once("update", "after")
    scenario.run()
    abandon(editor, scenario.job(1), **WHY)
    scenario.run_out_the_retries()

    assert (scenario.page(1).live_revision, scenario.page(1).changed_there) == (2, False)


def test_with_the_plugin_an_edit_in_the_moment_before_a_write_is_not_overwritten(
    scenario, wordpress, editor
):
    wordpress.activate("mendery")
    scenario.apply(**AS_GIVEN)
    scenario.run(article(1))

    def someone_saves(point, when):
        if (point, when) == ("update", "before"):
            wordpress.call("POST", f"posts/{wordpress.post()['id']}", content="Just typed.")

    wordpress.proxy.fault = someone_saves
    assert edit(scenario, editor, body="Ours.").code == "cms_conflict"
    assert wordpress.post()["content"]["raw"] == "Just typed."


def test_a_pipeline_without_seo_fields_unlists_only_once_a_lead_turns_them_on(
    scenario, wordpress, editor, lead
):
    wordpress.activate("mendery")
    scenario.apply(**AS_GIVEN, seo=False)
    job = scenario.run(article(1, **SEO))
    with pytest.raises(Refusal, match="until a lead turns them on"):
        unlist(editor, job, **WHY)

    edit_pipeline(lead, Pipeline.objects.get(), Edit(seo=True), **WHY)
    unlist(editor, scenario.job(1), **WHY)
    scenario.run()
    head = head_of(wordpress, job.page.url)
    assert (head["noindex"], head["description"]) == (True, "")


def test_an_author_cannot_hide_a_post_through_the_plugin(wordpress):
    wordpress.activate("mendery")
    sent = {"title": "Mine", "status": "publish", "mendery": {"seo": {"robots": "noindex"}}}
    as_author = ("author", wordpress.passwords["author"])
    post = wordpress.person.post("/?rest_route=/wp/v2/posts", json=sent, auth=as_author).json()

    assert (post["mendery"], head_of(wordpress, post["link"])["noindex"]) == (None, False)


@pytest.mark.parametrize(
    ("plugins", "said"),
    [
        ((), "cannot be set, and pages cannot be unlisted, without Mendery's plugin."),
        (("yoast",), "the canonical URL and noindex need Mendery's plugin"),
        (("yoast", "mendery"), "canonical URL and noindex are set through Yoast."),
    ],
)
def test_the_sites_screen_says_what_can_be_set(scenario, wordpress, client, editor, plugins, said):
    wordpress.activate(*plugins)
    scenario.apply(**AS_GIVEN)
    scenario.run()
    client.force_login(editor.user)
    card = parse(client.get("/sites/atlas/")).css_first("#takes")

    assert said in card.text()
    download = client.get(card.css_first("a[download]").attrs["href"])
    assert b"".join(download.streaming_content).startswith(b"PK")
