"""Rules that convert another generator's files, with no override on any page."""

import pytest
from selectolax.lexbor import LexborHTMLParser

from jobs.errors import Refusal
from jobs.models import Job, State
from jobs.publishing.redirects import old_to_new
from jobs.steps import link
from repair.actions.repair import repair
from tests.support.scenario import AS_GIVEN, png

SITE = "https://atlas.example"
DATED = {"path": "/posts/{{ title | slug }}/"}


def post(title, text):
    return f"---\ntitle: {title}\n---\n{text}"


def hrefs(scenario, path):
    links = LexborHTMLParser(scenario.html(path)).css("main a")
    return [link.attrs["href"].removeprefix(SITE) for link in links]


def test_variables_and_rules_rewrite_calls_but_not_code(scenario):
    rules = [
        {"find": r'\{\{image "(.+?)"\}\}', "replace": r"![](\1)"},
        {"find": r"\{% (end)?raw %\}", "in_code": True},
    ]
    source = {"exclude": ["README.*"], "variables": {"site.repo": "/code"}, "rewrite": rules}
    scenario.apply(**AS_GIVEN, source=source)
    text = '[{{ page.title }}]({{ site.repo }}) {{image "a.png"}} '
    text += '`{% raw %}{{ site.repo }} {{image "x"}}{% endraw %}`'
    report = scenario.add_files({"a.md": post("A", text), "a.png": png(), "README.md": "{{ x }}"})
    scenario.run()

    page = LexborHTMLParser(scenario.html("/a/"))
    assert (report.created, report.skipped, page.css_first("main a").html) == (
        1,
        1,
        '<a href="/code">A</a>',
    )
    assert page.css_first("code").text() == '{{ site.repo }} {{image "x"}}'
    assert page.css_first("img").attrs["src"].startswith(f"{SITE}/uploads/")


def test_a_rule_that_is_no_regular_expression_is_refused(scenario):
    with pytest.raises(Refusal, match="is not a regular expression"):
        scenario.apply(source={"rewrite": [{"find": "(a)", "replace": r"\2"}]})


def test_links_between_files_follow_their_new_urls_even_in_a_circle(scenario):
    scenario.apply(required=[], templates=DATED, source={"old_prefix": "/blog/"})
    links = (
        "[1](../b.md#top) [2](/blog/b) [3](/blog/older) [4](_posts/b.markdown) [5](/doc/) [6](#x)"
    )
    stub = "---\nredirect: /blog/b\n---"
    scenario.add_files(
        {"x/a.md": post("First", links), "b.md": post("Second", "[a](x/a.md)"), "older.md": stub}
    )
    scenario.run()

    assert hrefs(scenario, "/posts/first/") == [
        "/posts/second/#top",
        *["/posts/second/"] * 3,
        "/doc/",
        "#x",
    ]
    assert hrefs(scenario, "/posts/second/") == ["/posts/first/"]


def test_a_link_does_not_follow_its_file_to_a_url_that_another_page_has(scenario):
    scenario.apply(required=[], templates=DATED)
    scenario.add_files(
        {"a.md": post("Same", "A"), "b.md": post("Linking", "[c](c.md)"), "c.md": post("Same", "C")}
    )
    scenario.run()

    assert hrefs(scenario, "/posts/linking/") == ["c.md"]
    assert "has no URL yet" in scenario.job("b.md").attempts.get(step="link").warnings[0]


def test_redirect_stubs_become_redirects(scenario):
    scenario.apply(**AS_GIVEN)
    stubs = {"old": "/blog/new", "older": "/old/", "away": "https://other.example/x"}
    files = {f"{name}.md": f"---\nredirect: {target}\n---\n" for name, target in stubs.items()}
    report = scenario.add_files({"new.md": post("New", "Text."), **files})
    scenario.run()

    assert (report.created, report.skipped, scenario.sitemap()) == (2, 2, ["/new/"])
    assert 'content="0; url=https://other.example/x"' in scenario.html("/away/")
    assert [new for _, new in old_to_new(scenario.page("new.md").site)] == [
        *[f"{SITE}/new/"] * 2,
        stubs["away"],
    ]


def test_mdx_that_cannot_be_rendered_is_named_and_can_be_repaired(scenario, editor):
    scenario.apply(**AS_GIVEN)
    text = "import Chart from './chart'\n\n`<Code />` is fine.\n\n<Chart data={x} />"
    scenario.add_files({"a.mdx": post("A", text), "b.mdx": post("B", "Only *Markdown*.")})
    scenario.run()

    failure = scenario.job("a.mdx").failure
    assert (failure.code, [problem["line"] for problem in failure.problems]) == (
        "unsupported_mdx",
        [1, 5],
    )
    repair(editor, scenario.job("a.mdx"), values={"body": "A chart."}, reason="By hand.")
    scenario.run()
    assert set(Job.objects.values_list("state", flat=True)) == {State.COMPLETED}


def test_files_that_all_link_to_each_other_are_each_previewed_once(scenario, monkeypatch):
    previews, preview = [], link.preview
    monkeypatch.setattr(link, "preview", lambda *a, **k: previews.append(1) or preview(*a, **k))
    scenario.apply(required=[], templates=DATED)
    text = " ".join(f"[{n}]({n}.md)" for n in range(6))
    scenario.add_files({f"{n}.md": post(f"P{n}", text) for n in range(6)})
    scenario.run()

    assert hrefs(scenario, "/posts/p0/")[1:] == [f"/posts/p{n}/" for n in range(1, 6)]
    assert len(previews) < 2 * 6
