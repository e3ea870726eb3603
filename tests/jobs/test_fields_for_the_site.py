"""The SEO title, site fields and images by address, on the sites that are not WordPress."""

import pytest

from jobs.errors import Refusal
from jobs.models import Decision, Pipeline, State
from jobs.planning.plan import Plan
from repair.actions.repair import repair
from repair.actions.review import review
from tests.support.pages import form_data, parse, text_of
from tests.support.scenario import AS_GIVEN, article, png

WHY = {"reason": "Because."}


def test_the_seo_title_is_the_title_tag_and_the_heading_stays(scenario):
    scenario.apply(**AS_GIVEN)
    scenario.run(article(1, **{"Meta title": "Cheap <vans> &amp; men"}))

    html = scenario.html("/article-1/")
    assert "<title>Cheap &lt;vans&gt; &amp; men</title>" in html
    assert "<h1>Article 1</h1>" in html


@pytest.mark.parametrize("title", ["%%title%% %%sep%% Vans", "%title% | Vans", "{{ name }} vans"])
def test_a_variable_in_the_seo_title_is_a_repair(scenario, title):
    scenario.apply(**AS_GIVEN)
    job = scenario.run(article(1, seo_title=title), article(2, seo_title="20% off, 100% safe"))

    assert (scenario.job(1).code, scenario.job(1).field) == ("leftover_template", "seo_title")
    assert job.state == State.COMPLETED


def test_a_webhook_gets_the_new_fields_only_from_a_page_that_has_them(scenario, cms):
    scenario.use_webhook(cms)
    scenario.apply(**AS_GIVEN)
    scenario.run(article(1))
    scenario.apply(**AS_GIVEN, site_fields={"meta.price": "price"})
    scenario.run(article(2, seo_title="For search", price="12"))

    plain, full = cms.pages.values()
    assert {name: full[name] for name in full.keys() - plain.keys()} == {
        "seo_title": "For search",
        "site_fields": {"meta.price": "12"},
    }


@pytest.mark.parametrize("name", ["seo_title", "image_alt", "price"])
def test_reviewers_see_each_new_field_and_a_change_of_it_lapses_their_approval(
    scenario, reviewer, as_, name
):
    scenario.apply(**AS_GIVEN, gates=["source", "approval"], site_fields={"meta.price": "price"})
    row = article(1, image="https://images.example/a.png", **{name: "As reviewed"})
    job = scenario.run(row)
    assert "As reviewed" in text_of(as_(reviewer).get(f"/jobs/{job.pk}/review/"))
    stamp = Plan.load(job).content_stamp()
    review(reviewer, job, Decision.APPROVE)
    scenario.run()
    job = scenario.run(row | {name: "Slipped in"})

    assert (job.step, Plan.load(job).content_stamp() == stamp) == ("source_review", False)


def test_a_pipeline_from_before_sends_no_seo_title_until_a_lead_turns_that_on(scenario, lead, as_):
    pipeline = scenario.apply(**AS_GIVEN)
    del pipeline.definition["seo"]
    Pipeline.objects.update(definition=pipeline.definition)
    scenario.apply(**AS_GIVEN, label="Older")
    with_one, without = scenario.run(article(1, seo_title="For search")), scenario.run(article(2))
    stamp = Plan.load(without).content_stamp()
    assert "For search" not in scenario.html("/article-1/")
    assert "until a lead turns on" in text_of(as_(lead).get(with_one.get_absolute_url()))

    client = as_(lead)
    sent = form_data(client.get("/pipelines/towns/"), "#pipeline") | {"seo": "on", "do": "save"}
    assert client.post("/pipelines/towns/", sent | WHY).status_code == 302
    scenario.apply(**AS_GIVEN, label="From its file again")
    scenario.run(article(1, seo_title="For search", body="New."))
    assert "<title>For search</title>" in scenario.html("/article-1/")
    assert Plan.load(scenario.job(2)).content_stamp() == stamp


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"site_fields": {"meta price": "price"}}, "must be a name such as meta.price"),
        ({"markup": {"shortcodes": ["gallery"]}}, "a static site runs none"),
    ],
)
def test_what_a_site_cannot_take_is_refused_when_the_pipeline_is_saved(scenario, changes, said):
    with pytest.raises(Refusal, match=said):
        scenario.apply(**changes)


def test_a_static_site_leaves_addresses_alone_unless_asked(scenario, web):
    web.pages["/a%20b.png"] = (200, png(1))
    row = article(1, image=f"{web.url}/a b.png", body=f"![Box]({web.url}/a%20b.png)")
    scenario.apply(**AS_GIVEN)
    scenario.run(row)
    assert (web.requests, web.url in scenario.html("/article-1/")) == ([], True)

    scenario.apply(**AS_GIVEN, copy_images="all", source={"allow_hosts": [web.host]})
    scenario.run(row | {"title": "Again"})
    [file] = (scenario.folder / "uploads").iterdir()
    assert (file.read_bytes(), web.url in scenario.html("/article-1/")) == (png(1), False)
    assert scenario.html("/article-1/").count(f"https://atlas.example/uploads/{file.name}") > 1


@pytest.mark.parametrize(
    ("answer", "is_allowed", "said"),
    [
        ((404,), True, "is gone (HTTP 404)."),
        ((200, b"<svg onload=alert(1)>"), True, "is not a PNG, JPEG, GIF, WebP or AVIF file."),
        ((200, png() + bytes(10_000_000)), True, "is larger than 10,000,000 bytes."),
        ((200, png()), False, "is a private address."),
    ],
    ids=["gone", "no image", "too large", "private"],
)
def test_an_image_that_cannot_be_had_is_a_repair(scenario, web, editor, answer, is_allowed, said):
    web.pages["/a.png"] = answer
    hosts = [web.host] if is_allowed else []
    scenario.apply(**AS_GIVEN, copy_images="featured", source={"allow_hosts": hosts})
    job = scenario.run(article(1, cover=f"{web.url}/a.png"))

    assert (job.state, job.code, job.field) == (
        State.NEEDS_MANUAL_REPAIR,
        "image_unusable",
        "cover",
    )
    assert (said in job.failure.message, bool(web.requests)) == (True, is_allowed)
    repair(editor, job, values={"cover": ""}, **WHY)
    scenario.run()
    assert scenario.job(1).state == State.COMPLETED


def test_an_image_whose_server_is_down_is_tried_again(scenario, web, reviewer, as_):
    web.pages["/a.png"] = (503,)
    hosts = {"allow_hosts": [web.host]}
    scenario.apply(**AS_GIVEN, copy_images="featured", source=hosts, gates=["approval"])
    assert scenario.run(article(1, image=f"{web.url}/a.png")).state == State.RETRY_WAIT

    web.pages["/a.png"] = (200, png())
    scenario.run_out_the_retries()
    frame = parse(as_(reviewer).get(f"/jobs/{scenario.job(1).pk}/review/")).css_first("iframe")
    shown = frame.attrs.get("srcdoc") or as_(reviewer).get(frame.attrs["src"]).text
    assert '<img src="/images/' in shown
