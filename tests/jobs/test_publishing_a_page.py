from xml.etree import ElementTree

import pytest
from selectolax.lexbor import LexborHTMLParser

from jobs.models import State, Visibility
from jobs.pipelines.schema import STANDARD_STEPS
from jobs.publishing import sitemaps
from repair.actions.repair import repair
from tests.support.scenario import AS_GIVEN, article, town


def head(html, selector, attribute):
    return LexborHTMLParser(html).css_first(f"head {selector}").attrs[attribute]


def test_a_row_goes_through_every_step_to_a_file_and_the_sitemap(scenario):
    job = scenario.run(town(1, "Łódź"))

    assert (job.state, job.stage) == (State.COMPLETED, "published")
    assert scenario.steps_run(1) == list(STANDARD_STEPS)
    assert (job.page.url, job.page.visibility) == ("https://atlas.example/lodz/", "published")
    html = scenario.html("/lodz/")
    assert "<title>Łódź</title>" in html
    assert head(html, "[name=description]", "content") == "Łódź is a town in Kent."
    assert head(html, "[rel=canonical]", "href") == "https://atlas.example/lodz/"
    assert scenario.sitemap() == ["/lodz/"]
    assert scenario.breaches() == []


def test_every_change_of_state_has_its_event(scenario):
    events = scenario.run(town(1)).events.exclude(to_state="").order_by("id")

    assert [(e.action, e.from_state, e.to_state) for e in events] == [
        ("created", "", "queued"),
        ("started", "queued", "running"),
        ("completed", "running", "completed"),
    ]


def test_a_short_page_and_a_long_title_are_only_warnings(scenario):
    job = scenario.run(town(1, "A" * 70))

    assert job.state == State.COMPLETED
    assert job.attempts.get(step="preflight").warnings == [
        "The title has 70 characters; search results show about 60.",
        "The page is short: 6 words.",
    ]


def test_script_reaches_the_site_as_text_or_not_at_all(scenario):
    scenario.apply(**AS_GIVEN)
    body = '<script>alert(1)</script><img src=x onerror="alert(2)"> [x](javascript:alert(3)) Hi'
    scenario.run(article(1, title="</title><script>alert(4)</script>", body=body, path="/x/"))

    page = LexborHTMLParser(scenario.html("/x/"))
    assert page.css("script:not([type='application/ld+json']), [onerror], [href^=javascript]") == []
    assert page.css_first("title").text() == "</title><script>alert(4)</script>"


@pytest.mark.parametrize(
    ("fields", "description"),
    [
        ({"description": "Given.", "summary": "No."}, "Given."),
        ({"summary": "A *summary*."}, "A summary."),
        ({"body": "# Heading\n\nFirst [link](/a).\n\n    code"}, "First link."),
        ({"body": "word " * 100}, "word " * 31 + "word…"),
        ({"body": "Write `{{ x }}` there."}, "Write { { x }} there."),
    ],
)
def test_the_description_is_derived_only_when_absent(scenario, fields, description):
    scenario.apply(**AS_GIVEN)

    assert scenario.run(article(1, **fields)).state == State.COMPLETED
    assert scenario.fields(1)["description"] == description


@pytest.mark.parametrize(
    "fields",
    [
        {"robots": "noindex"},
        {"robots": "NONE"},
        {"noindex": "true"},
        {"canonical": "https://other.example/"},
    ],
)
def test_a_page_that_is_not_indexable_is_live_but_not_in_the_sitemap(scenario, fields):
    scenario.apply(**AS_GIVEN)
    job = scenario.run(article(1, **fields))

    assert job.page.visibility == Visibility.UNLISTED
    assert "Text 1." in scenario.html("/article-1/")
    assert not (scenario.folder / "sitemap.xml").exists()


def test_a_page_leaves_the_sitemap_before_it_stops_being_indexable(scenario, monkeypatch):
    from jobs.connectors.static import StaticSite

    scenario.apply(**AS_GIVEN)
    scenario.run(article(1), article(2))
    publish, listed_at_the_write = StaticSite.publish, []

    def watched(*arguments):
        listed_at_the_write.append(scenario.sitemap())
        return publish(*arguments)

    monkeypatch.setattr(StaticSite, "publish", watched)
    scenario.run(article(1, robots="noindex"))

    assert listed_at_the_write == [["/article-2/"]]


def test_sitemaps_are_sharded_under_a_valid_index(scenario, monkeypatch):
    monkeypatch.setattr(sitemaps, "PAGES_PER_SHARD", 2)
    monkeypatch.setattr(sitemaps, "PAGES_PER_LIST", 1)
    scenario.apply(**AS_GIVEN)
    scenario.run(*(article(n) for n in range(4)), article(4, path="/q&a/é/"))

    def locations(name):
        return [
            node.text for node in ElementTree.parse(scenario.folder / name).findall(".//{*}loc")
        ]

    shards = [url.removeprefix("https://atlas.example/") for url in locations("sitemap.xml")]
    urls = [url for shard in shards for url in locations(shard)]
    assert len(shards) == 3
    assert len(urls) == len(set(urls)) == 5
    assert "https://atlas.example/q%26a/%C3%A9/" in urls


def test_a_failed_update_leaves_the_live_version_live(scenario):
    scenario.run(town(1, "Deal"))
    job = scenario.run(town(1, "Deal", region=""))

    assert (job.state, job.page.visibility) == (State.NEEDS_MANUAL_REPAIR, Visibility.PUBLISHED)
    assert "in Kent." in scenario.html("/deal/")
    assert scenario.sitemap() == ["/deal/"]


@pytest.mark.parametrize("in_the_way", ["deal/index.html", "deal"])
def test_a_file_that_someone_else_wrote_is_never_overwritten(scenario, in_the_way):
    theirs = scenario.folder / in_the_way
    theirs.parent.mkdir(parents=True)
    theirs.write_text("Theirs")

    assert scenario.run(town(1, "Deal")).failure.code == "cms_conflict"
    assert theirs.read_text() == "Theirs"


def test_a_link_cannot_lead_a_write_out_of_the_folder(scenario):
    (outside := scenario.home / "outside").mkdir()
    scenario.folder.mkdir()
    (scenario.folder / "deal").symlink_to(outside)

    assert scenario.run(town(1, "Deal")).failure.code == "cms_conflict"
    assert list(outside.iterdir()) == []


def test_a_file_that_has_gone_is_noticed_and_put_back(scenario, editor):
    scenario.run(town(1, "Deal"))
    (scenario.folder / "deal/index.html").unlink()

    job = scenario.run(town(1, "Deal", unused="changed"))
    assert job.failure.code == "live_page_differs"
    repair(editor, job, reason="Put it back.")
    scenario.run()

    assert scenario.job(1).state == State.COMPLETED
    assert "in Kent." in scenario.html("/deal/")
    assert scenario.breaches() == []
