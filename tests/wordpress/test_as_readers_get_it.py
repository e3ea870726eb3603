from datetime import UTC, datetime

import pytest

from jobs.accounts.actors import COMMAND_LINE
from jobs.engine.preview import preview
from jobs.intake.images import kind_of
from jobs.intake.importer import Importer
from jobs.models import Pipeline, State
from jobs.planning.plan import Plan
from repair.actions.import_pages import importing
from tests.support.batches import previewed
from tests.support.pages import parse
from tests.support.scenario import AS_GIVEN, article, png, town
from tests.support.wordpress.reading import warnings_of


def text_of(wordpress, job):
    return parse(wordpress.visit(job.page.url)).css_first(".entry-content")


def test_hard_wrapped_lines_run_on_but_breaks_and_code_stay(scenario, wordpress):
    body = "One\n*two*\n**three**\n\n- four\n  five\n\n> a\n> b\n\nAsked\\\nfor\n\n    a\n    b\n"
    scenario.apply(**AS_GIVEN)
    text = text_of(wordpress, scenario.run(article(1, body=body)))

    assert [node.parent.text().split() for node in text.css("br")] == [["Asked", "for"]]
    assert text.css_first("p").text() == "One two three"
    assert text.css_first("pre").text() == "a\nb\n"


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Pacific/Auckland"])
def test_a_bare_date_is_that_day_wherever_the_site_is(scenario, wordpress, zone):
    wordpress.set_option("timezone_string", zone)
    wordpress.set_option("permalink_structure", "/%year%/%monthnum%/%day%/%postname%/")
    scenario.apply(**AS_GIVEN)
    job = scenario.run(article(1, date="2020-03-01"))

    assert job.page.url == f"{wordpress.url}/2020/03/01/article-1/"


def test_a_day_that_has_not_begun_on_the_site_is_waited_for(scenario, wordpress, monkeypatch):
    class JustAfterMidnight(datetime):
        @classmethod
        def now(cls, zone):
            return datetime(2020, 3, 1, 1, tzinfo=UTC)

    monkeypatch.setattr("jobs.connectors.wordpress.writing.datetime", JustAfterMidnight)
    wordpress.set_option("timezone_string", "America/Los_Angeles")
    scenario.apply(**AS_GIVEN)
    job = scenario.run(article(1, date="2020-03-01"))

    assert (job.state, job.retries, wordpress.posts()) == (State.RETRY_WAIT, 0, [])


@pytest.mark.parametrize("plugins", [(), ("mendery",)])
@pytest.mark.parametrize(
    "structure",
    ["/%postname%/", "/blog/%year%/%monthnum%/%postname%.html", "/%category%/%postname%"],
)
def test_previews_show_the_address_that_the_site_then_makes(
    scenario, wordpress, structure, plugins
):
    wordpress.activate(*plugins)
    wordpress.set_option("permalink_structure", structure)
    if not plugins:
        wordpress.write("An older post", date="2019-12-12T10:00:00")
    templates = {"title": "{{ name }}", "path": "/movers/{{ name | slug }}/", "body": "Vans."}
    scenario.apply(templates=templates)
    scenario.run()
    row = town(1, "Deal", date="2020-03-01", categories="Home > Moving")

    trial = Importer(Pipeline.objects.get(), COMMAND_LINE, dry_run=True)
    list(importing(trial, scenario.table([row])))
    [example] = trial.examples["created"]
    scenario.add(row)
    in_the_form = preview(Plan.load(scenario.job(1))).address
    scenario.run()
    assert scenario.page(1).url == in_the_form == wordpress.url + example.detail


def test_a_path_batch_says_what_wordpress_would_make_of_the_path(scenario, wordpress, lead):
    scenario.apply(**AS_GIVEN)
    job = scenario.run(article(1, path="/deal/"))
    batch = previewed(lead, "edit", {"jobs": [job.pk]}, field="path", template="/movers{{ path }}")

    assert batch.items.get().why == (
        f"atlas would make /movers/deal/ into {wordpress.url}/deal/, "
        "which is this page's address already."
    )


def test_only_an_allowed_shortcode_runs_and_not_inside_code(scenario, wordpress):
    wordpress.activate("shop")
    call = '[quote_form to="a_b_c *x* www.example.com"]'
    scenario.apply(**AS_GIVEN, markup={"shortcodes": ["quote_form"]})
    job = scenario.run(article(1, body=f"Ask us.\n\n{call}\n\nType `{call}`."))
    other = scenario.run(article(2, body='[gallery ids="1"]'))

    text = text_of(wordpress, job)
    assert [node.text() for node in text.css(".quote")] == ["a_b_c *x* www.example.com"]
    assert text.css_first("code").text() == call
    assert scenario.fields(1)["description"].startswith("Ask us. Type")
    assert (job.state, other.code) == (State.COMPLETED, "unsupported_markup")


@pytest.mark.parametrize(("copying", "uploads"), [(None, 1), ("all", 2)])
def test_images_are_uploaded_once_and_those_in_the_text_only_if_asked(
    scenario, wordpress, web, copying, uploads
):
    web.pages |= {"/cover.png": (200, png(1)), "/inline.png": (200, png(2))}
    scenario.apply(**AS_GIVEN, copy_images=copying, source={"allow_hosts": [web.host]})
    given = {"image": f"{web.url}/cover.png", "body": f"![A box]({web.url}/inline.png)"}
    job = scenario.run(
        article(1, image_alt="A van", **given), article(2, image_alt="Ours", **given)
    )

    media, shown = wordpress.posts("media"), text_of(wordpress, job).css_first("img").attrs["src"]
    assert len(media) == uploads
    assert len({post["featured_media"] for post in wordpress.posts()} - {0}) == 1
    assert shown.startswith(wordpress.url if copying else web.url)
    assert "The featured image keeps the alt text that it has: “A van”." in warnings_of(job)


def test_of_two_uploads_made_at_once_only_the_first_stays(scenario, wordpress, web):
    web.pages["/cover.png"] = (200, png(1))
    scenario.apply(**AS_GIVEN, source={"allow_hosts": [web.host]})

    def another_worker_uploads(point, when):
        if (point, when) == ("upload", "before"):
            headers = {"Content-Type": "image/png"}
            headers["Content-Disposition"] = f"attachment; filename={name}"
            wordpress.person.post("/?rest_route=/wp/v2/media", content=png(1), headers=headers)

    name = kind_of(png(1), "cover.png")[1].rpartition("/")[2]
    wordpress.proxy.fault = another_worker_uploads
    scenario.run(article(1, image=f"{web.url}/cover.png"))

    assert [each["id"] for each in wordpress.posts("media")] == [wordpress.post()["featured_media"]]
