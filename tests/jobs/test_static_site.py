"""The files of a static site: heads, layout, images, redirects, the index and robots.txt."""

import json

import pytest
from selectolax.lexbor import LexborHTMLParser

from jobs.errors import Refusal
from jobs.models import Asset, Event, State
from jobs.publishing import sitemaps
from jobs.publishing.redirects import old_to_new
from repair.actions.hide import withdraw
from repair.actions.repair import repair
from repair.actions.revise import revise
from tests.support.batches import EVERY_JOB, started
from tests.support.pages import parse, text_of
from tests.support.scenario import AS_GIVEN, STATIC, article, png

WHY = {"reason": "Because."}
LAYOUT = "<html><head>{{ head }}</head><body>Ours: {{ page.title }} {{ content }}</body></html>"
SITE = "https://atlas.example"


@pytest.fixture(autouse=True)
def _articles(scenario):
    scenario.apply(**AS_GIVEN)


def tree(scenario, name):
    return LexborHTMLParser((scenario.folder / name).read_text())


def links_in(scenario, name):
    return [a.attrs["href"].removeprefix(SITE) for a in tree(scenario, name).css("main a")]


def test_a_page_has_open_graph_and_json_ld_in_which_text_stays_text(scenario):
    title = '"></script><script>alert(1)</script>'
    scenario.run(
        article(1, title=title, path="/a/", date="2024-4-09", author="Desk", image="/c.png")
    )

    page = tree(scenario, "a/index.html")
    [script] = page.css("script")
    data = json.loads(script.text())
    assert (data["headline"], data["datePublished"]) == (title, "2024-04-09T00:00:00+00:00")
    graph = {n.attrs["property"]: n.attrs["content"] for n in page.css("meta[property]")}
    assert (graph["og:title"], graph["og:image"]) == (title, f"{SITE}/c.png")


def test_a_layout_is_replaced_checked_and_rolled_out(scenario, editor):
    scenario.run(article(1))
    for broken, why in [
        ("<p>{{ content }}</p>", "needs {{ head }}"),
        ("{% if %}", "cannot be rendered"),
    ]:
        with pytest.raises(Refusal, match=why):
            scenario.configure(site={"atlas": STATIC | {"layout": broken}})

    scenario.configure(site={"atlas": STATIC | {"layout": LAYOUT}})
    started(editor, "roll_out", EVERY_JOB)
    scenario.run()
    assert "Ours: Article 1" in scenario.html("/article-1/")
    assert "Ours: " in scenario.html("/")


def test_preflight_stops_a_page_whose_head_the_layout_would_spoil(scenario):
    second = '{% if page.author %}<link rel="canonical" href="/">{% endif %}</head>'
    scenario.configure(site={"atlas": STATIC | {"layout": LAYOUT.replace("</head>", second)}})
    job = scenario.run(article(1, author="Desk"))

    assert (job.state, job.failure.code) == (State.FAILED_PERMANENT, "broken_layout")
    assert "link[rel=canonical]" in job.failure.message


def test_images_beside_markdown_go_with_it_and_no_other_file_does(scenario, as_, viewer):
    (scenario.home / "secret.png").write_bytes(png(9))
    wanted = ["a%20b.png", "/shared/c.png"]
    others = ["../../secret.png", "link.png", "fake.png", "drawing.svg", "missing.png"]
    text = "---\ntitle: T\n---\n" + " ".join(f"![]({name})" for name in wanted + others)
    files = {
        "x/a b.png": png(1),
        "shared/c.png": png(2),
        "x/fake.png": "<html>",
        "x/drawing.svg": "<svg/>",
    }
    (scenario.home / "posts/x").mkdir(parents=True)
    (scenario.home / "posts/x/link.png").symlink_to(scenario.home / "secret.png")
    scenario.add_files({"x/post.md": text, **files})
    scenario.run()

    sources = [img.attrs["src"] for img in tree(scenario, "x/post/index.html").css("img")]
    copied = [(scenario.folder / url.removeprefix(f"{SITE}/")).read_bytes() for url in sources[:2]]
    assert (copied, sources[2:], Asset.objects.count()) == ([png(1), png(2)], others, 2)
    warnings = scenario.job("x/post.md").attempts.get(step="preflight").warnings
    assert sum("was not imported" in warning for warning in warnings) == len(others)
    assert as_(viewer).get(f"/images/{Asset.objects.first().pk}/")["Content-Type"] == "image/png"


def test_a_changed_image_is_a_change_to_the_page_and_faces_its_review_again(
    scenario, reviewer, as_
):
    scenario.apply(**AS_GIVEN, gates=["source"])
    scenario.add_files({"a.md": "---\ntitle: T\n---\n![](a.png)", "a.png": png(1)})
    assert scenario.approve_everything("a.md", reviewer).page.is_live

    assert scenario.add_files({"a.png": png(2)}).updated == 1
    scenario.run()
    job, client = scenario.job("a.md"), as_(reviewer)
    frame = parse(client.get(f"/jobs/{job.pk}/review/")).css_first("iframe").attrs["src"]
    assert job.state == State.AWAITING_REVIEW
    assert client.get(parse(client.get(frame)).css_first("img").attrs["src"]).content == png(2)


def test_aliases_and_old_paths_redirect_straight_to_the_page_and_are_exported(
    scenario, editor, as_
):
    job = scenario.run(article(1, aliases=f"/old.html, {SITE}/older/"))
    for path in ("/second/", "/third/"):
        repair(editor, revise(editor, job, **WHY), values={"path": path}, **WHY)
        scenario.run()

    old = ["/article-1/", "/old.html", "/older/", "/second/"]
    assert list(old_to_new(job.page.site)) == [(SITE + path, f"{SITE}/third/") for path in old]
    for name in ("old.html", "older/index.html", "article-1/index.html"):
        assert tree(scenario, name).css_first("a").attrs["href"] == f"{SITE}/third/"
    assert as_(editor).get("/sites/atlas/redirects/").getvalue().count(b"/third/") == 4
    assert (scenario.sitemap(), scenario.breaches()) == (["/third/"], [])


@pytest.mark.parametrize(
    ("alias", "code"),
    [("/article-1/", "url_conflict"), ("/a b/", "invalid_path"), ("/x.html", "cms_conflict")],
)
def test_an_alias_that_cannot_be_had_stops_the_job(scenario, alias, code):
    scenario.run(article(1))
    (scenario.folder / "x.html").write_text("Theirs")
    failure = scenario.run(article(2, aliases=alias)).failure

    assert (failure.code, failure.fields) == (code, ["aliases"])
    assert not (scenario.folder / "article-2/index.html").exists()


def test_the_index_is_paged_across_shards_and_only_what_changed_is_rewritten(
    scenario, monkeypatch, editor
):
    monkeypatch.setattr(sitemaps, "PAGES_PER_SHARD", 4)
    monkeypatch.setattr(sitemaps, "PAGES_PER_LIST", 2)
    scenario.run(*(article(n) for n in range(4)))
    scenario.run(article(4), article(5, robots="noindex"))

    assert links_in(scenario, "index.html") == ["/article-0/", "/article-1/", "/index-2.html"]
    assert links_in(scenario, "index-2.html")[2:] == ["/index-1.html", "/index-3.html"]
    assert links_in(scenario, "index-3.html") == ["/article-4/", "/index-2.html"]

    def files():
        return {file.name: file.stat().st_ino for file in scenario.folder.glob("*.*")}

    before = files()
    scenario.run(article(4, title="Renamed"))
    assert {name for name in before if files()[name] != before[name]} <= {
        "index-3.html",
        "sitemap-2.xml",
    }
    assert "Renamed" in scenario.html("/article-4/")
    withdraw(editor, scenario.job(4), **WHY)
    scenario.run()
    assert links_in(scenario, "index-2.html")[2:] == ["/index-1.html"]
    assert {"index-3.html", "sitemap-2.xml"}.isdisjoint(files())


def test_the_index_shows_no_title_that_has_not_gone_live(scenario, editor):
    job = revise(editor, scenario.run(article(1)), **WHY)
    repair(editor, job, values={"title": "Unchecked"}, rerun=None, **WHY)
    scenario.run(article(2))

    assert "Unchecked" not in scenario.html("/")


def test_a_page_or_a_file_of_the_teams_own_comes_before_the_home_page_and_robots(scenario):
    scenario.run(article(1))
    assert f"Sitemap: {SITE}/sitemap.xml" in (scenario.folder / "robots.txt").read_text()

    (scenario.folder / "robots.txt").write_text("Theirs")
    scenario.run(article(2, path="/"), article(3))
    assert "Text 2." in scenario.html("/")
    assert (scenario.folder / "robots.txt").read_text() == "Theirs"
    assert len(links_in(scenario, "index-1.html")) == 3


def test_a_sitemap_that_cannot_be_written_shows_until_it_can(scenario, as_, viewer, monkeypatch):
    monkeypatch.setattr("config.drain.SITEMAP_PATIENCE_SECONDS", 0)
    (blocker := scenario.folder / "sitemap-1.xml").mkdir(parents=True)
    with pytest.raises(Refusal, match=r"a sitemap cannot be written\. The site's folder could not"):
        scenario.run(article(1))

    assert "The sitemap of atlas cannot be written." in text_of(as_(viewer).get("/"))
    assert Event.objects.filter(action="sitemap_failed").count() == 1
    blocker.rmdir()
    scenario.run()
    assert "sitemap" not in text_of(as_(viewer).get("/"))


def test_verify_reads_the_canonical_and_robots_back(scenario):
    scenario.run(article(1))
    file = scenario.folder / "article-1/index.html"
    spoilt = file.read_text().replace("index, follow", "noindex")
    file.write_text(spoilt.replace(f'href="{SITE}/article-1/"', 'href="/other/"'))
    failure = scenario.run(article(1, unused="changed")).failure

    assert (failure.code, [problem["message"] for problem in failure.problems]) == (
        "live_page_faulty",
        [
            f"Its canonical URL is /other/, and should be {SITE}/article-1/.",
            "It tells search engines not to index it.",
        ],
    )
