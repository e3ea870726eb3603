"""Small input that would take minutes or gigabytes. Each ends as its own row's failure."""

import gzip
import math
import zipfile

import pytest
from openpyxl import Workbook

from jobs import nesting
from jobs.content import checks, diffs, markdown
from jobs.errors import Refusal
from jobs.intake import front_matter, limits
from jobs.intake.records import fields_in
from jobs.models import Forecast
from jobs.pipelines import sandbox, templates
from jobs.sdk import StepError, http
from tests.support.batches import previewed, reasons
from tests.support.pages import text_of
from tests.support.scenario import AS_GIVEN, article, town, with_step
from tests.support.web import html

SOUND = "---\ntitle: Sound\n---\nA sound page."
IMAGE_RULE = {"find": r'\{\{image "(.+?)".*?\}\}', "replace": r"![](\1)"}
BOMBS = {
    "nested": "<div>" * 30_000,
    "nested by stray end tags": "<div></span>" * 3000,
    "nested behind end tags in comments": "<div><!--</div>-->" * 3000,
    "nested behind an object": "<div><object></div></object>" * 3000,
    "copied into each paragraph": f'<p><b title="{"x" * 50_000}">' + "<p>x" * 10_000,
    "copied many at once": "".join(f"<div><b id={n}></div>" for n in range(3000)),
    "attributes": "<div " + " ".join(f"a{n}" for n in range(30_000)) + ">",
    "one link named often": f"[a]: https://a.example/{'x' * 50_000}\n\n" + "[a] " * 1000,
}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("---\ntitle: A\n---\n" + '{{image "a" ' * 3000, "rewrite rule 1 takes too long"),
        (f"---\ntitle: A\na: &a {'x' * 200_000}\nb: [{'*a,' * 9000}]\n---\nText.", "too large"),
        (f"+++\ntitle = 'A'\n{'a.' * 50_000}a = 1\n+++\nText.", "too deeply nested"),
    ],
    ids=["rewrite", "anchor", "dotted key"],
)
def test_a_file_that_outgrows_its_size_fails_alone(scenario, text, said):
    scenario.apply(key=None, source={"rewrite": [IMAGE_RULE]}, **AS_GIVEN)
    scenario.add_files({"a.md": text, "b.md": SOUND})
    scenario.run()

    assert scenario.job("a.md").failure.code == "unreadable_source"
    assert said in scenario.job("a.md").failure.message
    assert scenario.sitemap() == ["/b/"]


@pytest.mark.parametrize("name", BOMBS)
def test_a_text_beyond_the_limits_is_not_rendered(name):
    assert (bool(markdown.parsed(BOMBS[name]).fault), markdown.to_html(BOMBS[name])) == (True, "")


@pytest.mark.parametrize(
    "text",
    [
        "<ul>" + "<li>An item <b>in bold</b>" * 2000 + "</ul>",
        "<table>" + "<tr><td><div><span>A cell</div>" * 2000 + "</table>",
        "<p><a href=/a/>One<p>Two<br>" * 2000,
        "<svg>" + '<path d="M 1 2"/>' * 2000 + "</svg>" + f'<p class="{"a " * 2000}">Text',
        "<script>" + "a<b; '<div>';" * 2000 + "</script><p>Text",
        "<div>" * 400 + "Text" + "</div>" * 400,
    ],
    ids=range(6),
)
def test_long_or_sloppy_html_is_within_them(text):
    assert nesting.too_deep_at(text) is None


@pytest.mark.parametrize("text", ["[" * 5000, "# A\n" * 500], ids=["inline", "headings"])
def test_a_parser_that_runs_out_of_time_stops(monkeypatch, text):
    monkeypatch.setattr(markdown, "SECONDS", -1)
    assert "cannot be read" in markdown.parsed.__wrapped__(text).fault


def test_such_a_text_stops_its_job_in_the_worker_the_form_and_a_batch(scenario, editor, as_):
    scenario.apply(**AS_GIVEN)
    scenario.run(article(1, body=BOMBS["nested"]), article(2), article(3, body=""))
    job = scenario.job(1)

    assert (job.failure.code, job.failure.field) == ("too_complex", "body")
    assert "too many tags inside each other" in text_of(as_(editor).get(job.get_absolute_url()))
    batch = previewed(
        editor, "edit", {"jobs": [scenario.job(3).pk]}, field="body", value=BOMBS["nested"]
    )
    assert batch.items.get().forecast == Forecast.FAILS
    assert scenario.sitemap() == ["/article-2/"]


def test_a_reply_that_is_packed_twice_is_not_unpacked(web):
    once = gzip.compress(b"Hello.")
    web.pages["/once"] = (200, once, {"Content-Encoding": "gzip"})
    web.pages["/twice"] = (200, gzip.compress(once), {"Content-Encoding": "gzip, gzip"})

    assert http.request("It", "GET", f"{web.url}/once", timeout=5).body == b"Hello."
    with pytest.raises(StepError, match="cannot be unpacked"):
        http.request("It", "GET", f"{web.url}/twice", timeout=5)


def test_someone_elses_page_is_cut_off_at_the_limit(web):
    web.pages["/deep"] = html(f"<p>Text.</p>{BOMBS['nested']}")
    shown = http.visit("It", f"{web.url}/deep", timeout=10)

    assert ("<p>Text.</p>" in shown.html, shown.html.count("<div>")) == (True, nesting.DEEPEST)


@pytest.mark.parametrize(
    "template",
    [
        "{{ (1..10000000) | join: '' | size }}",
        "{% if (1..huge) contains 'a' %}x{% endif %}",
        "{% for n in (1..huge) reversed limit: 1 %}x{% endfor %}",
        "{% liquid\nassign all = (1..huge) | reverse\n%}",
        "{% case 1 %}{% when 2 %}{% else %}{{ 'a' | default: (1..huge) }}{% endcase %}",
        "{{ (1..100000) | join: long | size }}",
        "{{ long | replace: '', long | size }}",
        "{% assign a = long | split: ',' %}"
        "{% for n in (1..40) %}{% assign a = a | concat: a %}{% endfor %}",
        "{% assign n = 9 %}{% for _ in (1..40) %}{% assign n = n | times: n %}{% endfor %}",
        "{{ 'now' | date: '%999999999Y' }}",
        "{{ 15 | round: -999999999 }}",
        "{{ (1..100000) | uniq | size }}",
    ],
)
def test_a_template_cannot_make_a_huge_value(template):
    with pytest.raises(StepError, match=r"too large|more than|cannot work"):
        templates.render("body", template, {"huge": 10**12, "long": "x" * 100_000})


def test_nor_can_it_run_for_long(monkeypatch):
    monkeypatch.setattr(sandbox, "SECONDS", -1)
    with pytest.raises(StepError, match="takes more than"):
        templates.render("body", "{% for n in (1..3) %}x{% endfor %}", {})


def test_its_ordinary_work_is_untouched():
    template = "{{ (1..3) | join: '-' | replace: '-', ', ' }} "
    template += "{{ 1.256 | round: 2 }} {{ d | date: '%-d %B' }}"
    assert templates.render("body", template, {"d": "2027-03-01"}) == "1, 2, 3 1.26 1 March"


def test_a_batch_skips_the_job_whose_template_would(scenario, editor):
    scenario.run(town(1, region="", last="10000000"), town(2, region="", last="3"))
    batch = previewed(editor, "edit", field="region", template="{{ (1..last) | join: '' | size }}")

    assert list(reasons(batch)) == ["1"]
    assert "a range has more than 100,000 numbers" in reasons(batch)["1"]


@pytest.mark.parametrize(
    ("usage", "stored"),
    [
        ({"cost": math.nan, "tokens": 3}, {"cost": "nan", "tokens": 3}),
        ({"model\x00": "a\x00b"}, {"model\ufffd": r"'a\x00b'"}),
    ],
)
def test_usage_that_cannot_be_stored_costs_the_job_nothing(scenario, script, usage, stored):
    scenario.apply(steps=with_step("scripted"))
    script.append(lambda context: context.usage.update(usage))
    job = scenario.run(town(1))

    assert (job.state, job.attempts.get(step="scripted").usage) == ("completed", stored)


def workbook(path, cells):
    book = Workbook()
    book.active.append(["id", "name", "region"])
    for place, value in cells.items():
        book.active[place] = value
    book.save(path)
    return path


def rewritten_zip(path, old, new):
    with zipfile.ZipFile(path) as packed:
        parts = {name: packed.read(name).replace(old, new) for name in packed.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in parts.items():
            packed.writestr(name, content)
    return path


def test_a_workbook_cannot_stand_for_far_more_than_it_holds(scenario, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "EMPTY_CELLS", 1000)
    far = rewritten_zip(workbook(tmp_path / "far.xlsx", {"A2": 1}), b'r="2"', b'r="2000000000"')
    with pytest.raises(Refusal, match="empty cells"):
        scenario.import_path(far)

    packed = rewritten_zip(workbook(tmp_path / "packed.xlsx", {}), b"region", b"x" * 30_000_000)
    with pytest.raises(Refusal, match=r"Unpacked, packed\.xlsx is larger"):
        scenario.import_path(packed)

    monkeypatch.setattr(limits, "FILE_BYTES", 1_000_000)
    shared = workbook(tmp_path / "shared.xlsx", {f"A{n}": "x" * 30_000 for n in range(2, 50)})
    with pytest.raises(Refusal, match=r"The text of shared\.xlsx is larger"):
        scenario.import_path(shared)


def test_nor_can_its_links(scenario, tmp_path):
    book = Workbook()
    book.active.append(["id", "name", "region"])
    book.active["A2"], book.active["A2"].hyperlink = "1", "https://a.example/"
    book.active["B2"], book.active["B2"].hyperlink = "Deal", "https://a.example/"
    book.save(path := tmp_path / "links.xlsx")
    for cell in (b"A2", b"B2"):
        rewritten_zip(path, b'ref="%s"' % cell, b'ref="A2:XFD9999"')

    with pytest.raises(Refusal, match="cells that share their links"):
        scenario.import_path(path)


def test_names_that_all_come_to_one_field_are_numbered_in_one_pass():
    fields = fields_in({"a" + "." * (n % 200) + "!" * (n // 200): n for n in range(40_000)})
    assert (len(fields), fields["a"], "a_40000" in fields) == (40_000, "0", True)


def test_a_short_text_is_not_compared_word_by_word_with_a_huge_one():
    pieces = diffs.difference("a b " * 400, "b a c " * 100_000)
    assert [piece.kind for piece in pieces] == ["removed", "added"]


def test_front_matter_has_a_length():
    with pytest.raises(front_matter.BadFrontMatter, match="too large"):
        front_matter.split(f"---\na: [{'1,' * 600_000}]\n---\n")


@pytest.mark.parametrize(
    "body",
    ["<div>A<![CDTA[x]]></div>", "A\r\r\r\r\r\r\n\n|a|\n|-|\n|1|2|\n\n```\n{{ b }}\n```"],
    ids=["unknown section", "lone carriage returns"],
)
def test_what_fuzzing_found_is_checked_like_any_text(body):
    rules = checks.Rules(required=[], limits={}, labels={}, least_words=0)
    assert checks.problems({"title": "A", "body": body}, rules) == []


@pytest.mark.parametrize("pattern", ["a{999999999}", "(a{999}[)]){999,}", r"(?x)(\){999}) {999}"])
def test_a_pattern_that_would_take_gigabytes_to_compile_is_refused(scenario, pattern):
    for keys in (
        {"fields": {"id": {"pattern": pattern}}},
        {"source": {"rewrite": [{"find": pattern}]}},
    ):
        with pytest.raises(Refusal, match="more than 100,000 repeats"):
            scenario.apply(**keys)


def test_repeats_that_only_follow_each_other_are_not_multiplied(scenario):
    scenario.apply(fields={"region": {"pattern": r"\w{500}-\w{500}-\w{500}|.{1,9999999}"}})

    assert scenario.run(town(1)).state == "completed"
