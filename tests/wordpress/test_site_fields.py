import pytest

from jobs.models import SitePost, State
from repair.actions.repair import repair
from repair.actions.resolve_conflict import resolve_conflict
from tests.support.pages import parse
from tests.support.scenario import AS_GIVEN, article
from tests.support.wordpress.reading import warnings_of

WHY = {"reason": "Because."}


@pytest.fixture
def movers(scenario, wordpress):
    """Applies a pipeline of movers with these site fields."""
    wordpress.activate("shop", "acf")
    scenario.site |= {"post_type": "mover"}
    return lambda mapping: scenario.apply(**AS_GIVEN, site_fields=mapping)


def mover(wordpress):
    [post] = wordpress.posts("movers")
    return post


def test_nested_terms_are_made_once_each_under_its_parent(scenario, wordpress):
    scenario.apply(**AS_GIVEN)
    scenario.run(
        article(1, categories="Kitchen > Spoons"),
        article(2, categories="Garden>Spoons, Kitchen", tags="a > b"),
    )

    terms = {term["id"]: term for term in wordpress.call("GET", "categories")}
    paths = {
        post["slug"]: sorted(
            (terms.get(terms[n]["parent"], {}).get("name", ""), terms[n]["name"])
            for n in post["categories"]
        )
        for post in wordpress.posts()
    }
    assert paths == {
        "article-1": [("Kitchen", "Spoons")],
        "article-2": [("", "Kitchen"), ("Garden", "Spoons")],
    }
    assert [tag["name"] for tag in wordpress.call("GET", "tags")] == ["a &gt; b"]


def test_values_take_the_type_of_their_field_and_an_emptied_one_is_cleared(
    scenario, wordpress, movers
):
    movers(
        {"meta": {"price": "price", "motto": "motto"}, "acf.insured": "insured", "areas": "area"}
    )
    motto = "Fast <b>&</b> cheap<script>alert(1)</script>"
    scenario.run(article(1, price="1,200", motto=motto, insured="Yes", area="Kent, Essex"))
    post = mover(wordpress)
    assert (post["meta"]["price"], post["acf"]["insured"], len(post["areas"])) == (1200, True, 2)
    assert post["meta"]["motto"] == "Fast <b>&amp;</b> cheap"

    job = scenario.run(article(1, price="0", motto="", insured="no", area=""))
    post = mover(wordpress)
    assert (job.state, post["meta"]["price"], post["meta"]["motto"]) == (State.COMPLETED, 0, "")
    assert (post["acf"]["insured"], post["areas"]) == (False, [])


@pytest.mark.parametrize(
    ("key", "code", "said"),
    [
        ("meta.weight", "field_dropped", "register it for “mover” with show_in_rest"),
        ("acf.margin", "field_dropped", "“Show in REST API” turned on"),
        ("cuisine", "field_dropped", "has no field or taxonomy cuisine"),
        ("meta.phone", "field_dropped", "did not keep “banana” in meta.phone"),
        ("meta.price", "content_refused", "keeps a number in meta.price, not “banana”"),
        ("meta.size", "content_refused", "meta.size is not one of"),
    ],
)
def test_a_field_that_the_site_does_not_keep_stops_the_page_before_it_is_public(
    scenario, wordpress, movers, editor, key, code, said
):
    movers({key: "extra"})
    job = scenario.run(article(1, extra="banana"))

    assert (job.code, job.failure.field, mover(wordpress)["status"]) == (code, "extra", "draft")
    assert said in job.failure.message

    repair(editor, job, values={"extra": ""}, **WHY)
    scenario.run()
    assert (scenario.job(1).state, mover(wordpress)["status"]) == (State.COMPLETED, "publish")


def test_a_field_that_a_live_post_has_no_place_for_stops_the_whole_update(
    scenario, wordpress, movers
):
    movers({"meta.weight": "extra"})
    scenario.run(article(1, extra=""))
    job = scenario.run(article(1, extra="12", body="New text."))

    assert job.code == "field_dropped"
    assert "Text 1." in wordpress.visit(job.page.url).text


def test_a_value_that_an_update_lost_is_sent_again_once_the_site_is_mended(
    scenario, wordpress, movers, editor
):
    movers({"meta.phone": "phone"})
    job = scenario.run(article(1, phone="01 23"))
    assert "atlas keeps meta.phone as “0123”." in warnings_of(job)
    job = scenario.run(article(1, phone="Ask", body="New text."))
    assert (job.code, job.page.live_revision) == ("field_dropped", 2)
    assert job.failure.message.endswith("The rest is live.")

    repair(editor, job, **WHY)
    assert scenario.run(article(1, phone="Ask", body="New text.")).code == "field_dropped"
    wordpress.set_option("any_phone", "1")
    repair(editor, scenario.job(1), **WHY)
    scenario.run()
    assert (scenario.job(1).state, mover(wordpress)["meta"]["phone"]) == (State.COMPLETED, "Ask")


@pytest.mark.parametrize("plugins", [(), ("mendery",)])
def test_a_value_that_is_refused_in_an_update_leaves_a_true_record(
    scenario, wordpress, movers, editor, plugins
):
    wordpress.activate(*plugins)
    movers({"meta.size": "size"})
    scenario.run(article(1, size="van"))
    job = scenario.run(article(1, size="barge", body="New text."))

    is_live = "New text." in wordpress.visit(job.page.url).text
    assert (job.failure.field, job.page.live_revision) == ("size", 2 if is_live else 1)
    assert not (plugins and is_live)
    repair(editor, job, values={"size": "lorry"}, **WHY)
    scenario.run()
    assert (scenario.job(1).state, mover(wordpress)["meta"]["size"]) == (State.COMPLETED, "lorry")


@pytest.mark.parametrize(("choice", "price"), [("overwrite", 10), ("adopt", 25)])
def test_an_edit_of_a_site_field_there_is_a_conflict(
    scenario, wordpress, movers, editor, client, choice, price
):
    movers({"meta.price": "price"})
    scenario.run(article(1, price="10"))
    wordpress.call("POST", f"movers/{mover(wordpress)['id']}", meta={"price": 25})
    job = scenario.run(article(1, price="10", body="New text."))
    client.force_login(editor.user)
    assert job.code == "cms_conflict"
    assert "meta.price" in parse(client.get(job.get_absolute_url())).css_first(".versions").text()

    resolve_conflict(editor, job, choice=choice, **WHY)
    scenario.run()
    assert (scenario.job(1).state, mover(wordpress)["meta"]["price"]) == (State.COMPLETED, price)
    assert scenario.fields(1)["price"] == str(price)


def test_each_type_has_slugs_and_parents_of_its_own(scenario, wordpress):
    wordpress.activate("shop")
    wordpress.write("Theirs", "movers", slug="taken")
    scenario.apply(**AS_GIVEN)
    scenario.run(
        article(1, path="/deal/"),
        article(2, path="/deal/", post_type="mover"),
        article(3, path="/boxes/", post_type="guide", parent="deal"),
        article(4, path="/deal/", post_type="guide"),
        article(5, path="/taken/", post_type="mover"),
        article(6, post_type="badge"),
    )

    urls = [scenario.page(n).url.removeprefix(wordpress.url) for n in (1, 2, 3, 4)]
    assert urls == ["/deal/", "/firms/deal/", "/guide/deal/boxes/", "/guide/deal/"]
    assert [scenario.job(n).code for n in (5, 6)] == ["cms_conflict", "unsupported_page_type"]
    assert [post.title for post in SitePost.objects.all()] == ["Theirs"]
