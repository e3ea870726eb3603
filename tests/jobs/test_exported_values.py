import pytest
from openpyxl import Workbook

from jobs.content.encoded import decoded
from jobs.content.paths import slug
from jobs.models import State
from repair.actions.repair import repair
from tests.support.scenario import AS_GIVEN, article, town

COSTS = {"templates": {"body": "It costs {{ price }}."}, "required": []}


def workbook(scenario, rows, links=None):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    for cell, address in (links or {}).items():
        book.active[cell].hyperlink = address
    book.save(path := scenario.home / "rows.xlsx")
    return path


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Salt &amp; pepper &#8211; a guide&#x21;", "Salt & pepper – a guide!"),
        ("caf%C3%A9", "café"),
        ("&amp;lt;", "&lt;"),
        *((same, same) for same in ("R&D; a&copy=1 &nonsense;", "50%", "20%de", "100% of 5%25")),
    ],
)
def test_what_is_encoded_is_decoded_once(written, meant):
    assert decoded(written) == meant


@pytest.mark.parametrize(
    ("pipeline", "row", "path"),
    [
        (AS_GIVEN, article(1, title="Salt &amp; pepper"), "/salt-pepper/"),
        ({}, town(1, "Salt &amp; pepper"), "/salt-pepper/"),
        (AS_GIVEN, article(1, title="Salt &#038; pepper", slug="sel-%c3%a9"), "/sel-é/"),
        (AS_GIVEN, article(1, title="Salt%20%26%20pepper", path="/a&#8211;b%C3%A9/"), "/a–bé/"),
    ],
)
def test_titles_slugs_and_paths_are_decoded(scenario, pipeline, row, path):
    scenario.apply(**pipeline)

    assert scenario.run(row).page.path == path
    assert "<title>Salt &amp; pepper</title>" in scenario.html(path)


@pytest.mark.parametrize(
    "text",
    [
        "# Beans\n\nSow in May.",
        "Beans\n=====\nSow in May.",
        "<h1>Beans</h1>\nSow in May.",
        "---\ntitle: Beans\n---\n# *Beans*\n\nSow in May.",
    ],
)
def test_the_opening_heading_is_the_title_and_is_shown_once(scenario, text):
    scenario.apply(**AS_GIVEN)
    scenario.add_files({"a.md": text})
    scenario.run()

    main = scenario.html("/a/").partition("<main>")[2]
    assert (main.count("Beans"), "<h1>Beans</h1>" in main, "Sow in May." in main) == (1, True, True)


def test_a_heading_that_differs_from_the_title_stays(scenario):
    scenario.apply(**AS_GIVEN)
    scenario.run(article(1, body="# Beans\n\nSow."))

    assert '<h1 id="beans">Beans</h1>' in scenario.html("/article-1/")


@pytest.mark.parametrize("kind", ["xlsx", "csv"])
def test_an_error_value_stops_the_pages_that_use_it_and_names_its_cell(scenario, editor, kind):
    scenario.apply(**COSTS)
    rows = [["id", "title", "price", "spare"], [1, "Hoe", "#N/A", ""], [2, "#REF!", 5, ""]]
    rows += [[3, "Rake", "#WERT!", ""], [4, "#1 spade", 6, "#DIV/0!"]]
    table = [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
    scenario.import_path(workbook(scenario, rows) if kind == "xlsx" else scenario.table(table))
    scenario.run()

    assert [scenario.job(key).failure.message for key in (1, 2, 3)] == [
        "“Price” (cell C2) holds the spreadsheet error #N/A.",
        "“Title” (cell B3) holds the spreadsheet error #REF!.",
        "“Price” (cell C4) holds the spreadsheet error #WERT!.",
    ]
    repair(editor, scenario.job(1), values={"price": "7"}, reason="Looked it up.")
    scenario.run()
    assert scenario.sitemap() == ["/1-spade/", "/hoe/"]


def test_a_field_that_is_said_to_be_text_may_look_like_an_error(scenario):
    scenario.apply(**COSTS, fields={"price": {"type": "text"}})

    assert scenario.run(article(1, price="#N/A")).state == State.COMPLETED


def test_a_cells_hyperlink_reaches_the_page_and_counts_as_a_change(scenario):
    body = "[{{ shop }}]({{ shop_link }}) <{{ manual }}>"
    scenario.apply(templates={"body": body}, required=[], fields={"manual": {"type": "url"}})
    formula = '=HYPERLINK("https://m.example/1","Read")'
    rows = [["id", "title", "shop", "manual"], [1, "Hoe", "Buy", formula]]
    report = scenario.import_path(workbook(scenario, rows, {"C2": "https://s.example/1"}))
    scenario.run()
    assert "{{ shop_link }}" in report.notes[0]
    assert '<a href="https://s.example/1">Buy</a> <a href="https://m.e' in scenario.html("/hoe/")

    assert scenario.import_path(workbook(scenario, rows, {"C2": "https://s.example/2"})).updated


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("東京タワーの夜景", "東京タワーの夜景"),
        ("Café в Москве, \uff12027!", "cafe-в-москве-2027"),
        ("हिंदी में", "हिंदी-में"),
        ("長" * 100, "長" * 60),
    ],
)
def test_a_slug_can_keep_the_letters_of_other_scripts(text, kept):
    assert slug(text, keeps_letters=True) == kept


@pytest.mark.parametrize("pipeline", [{}, AS_GIVEN])
def test_a_pipeline_keeps_them_in_its_urls(scenario, pipeline):
    scenario.apply(**pipeline, keep_letters=True)
    scenario.run(town(1, "東京", title="東京", body="Text."))

    assert (scenario.sitemap(), "東京" in scenario.html("/東京/")) == (
        ["/%E6%9D%B1%E4%BA%AC/"],
        True,
    )


@pytest.mark.parametrize("path", [None, "/{{ title | slug }}/", "/towns/{{ title | slug }}"])
def test_a_title_with_no_letters_gets_a_clear_sentence(scenario, path):
    scenario.apply(**AS_GIVEN | {"templates": path and {"path": path}})

    assert scenario.run(article(1, title="???")).failure.message == (
        "“Title” is “???”, which has no letters or digits to make a URL from. "
        "Type a path for the page."
    )


def test_a_files_by_line_names_its_authors(scenario):
    scenario.apply(**AS_GIVEN)
    scenario.add_files({"a.md": "---\nby: [The editor, The lead]\n---\n# A\n\nText."})
    scenario.run()

    assert '<p class="about">The editor, The lead</p>' in scenario.html("/a/")
