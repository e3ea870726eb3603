"""However a source is saved or spelt, it gives the same rows as a clean one."""

import csv
import json
import unicodedata
import zipfile
from contextlib import suppress
from datetime import date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from jobs.content import dates, numbers
from jobs.content.paths import clean_path, slug
from jobs.errors import Refusal
from jobs.intake import limits
from jobs.intake.readers import open_reader
from jobs.pipelines.schema import PipelineDefinition
from jobs.planning import fingerprints
from jobs.values import storable

SHOP = {"site": "s", "key": "id", "required": ["name"], "fields": {"price": {"type": "number"}}}
CLEAN = [
    {"id": "7", "name": "Łódź", "price": "1234.5", "date": "2026-04-23"},
    {"id": "8", "name": "Total", "price": "0.5", "date": "2026-12-01"},
]
HEAD = "id,name,price,date\n"
ROWS = "7,Łódź,1234.5,2026-04-23\n8,Total,0.5,2026-12-01\n"
FORMS = {
    "totals.csv": f"{HEAD}{ROWS}Total,,1235,\n",
    "totals-beside.csv": f"{HEAD}{ROWS},Grand total,1235,\n",
    "notes.csv": f"{HEAD}{ROWS}\nSource: the catalogue\nPrices may change at any time,,,\n",
    "header-again.csv": f"{HEAD}{ROWS}{HEAD}",
    "excel-ids.csv": HEAD + ROWS.replace("7,", "7.0,").replace("8,", "8.0,"),
    "german.csv": "id;name;price;date\n7;Łódź;1.234,5;23.04.2026\n8;Total;0,5;1.12.26\n",
    "english.csv": f'{HEAD}7,Łódź,"1,234.5",4/23/2026\n8,Total,.5,"December 1st, 2026"\n',
    "unformatted.csv": HEAD + ROWS.replace("1234.5,2026-04-23", "1.2345E+03,46135"),
    "usual-name.csv": HEAD.replace("date", "Published At") + ROWS,
    "drafts.tsv": (HEAD.replace("\n", ",is_draft\n") + ROWS + "9,Later,1,,yes\n").replace(
        ",", "\t"
    ),
    "list.json": json.dumps(CLEAN).replace('"7"', "7").replace('"0.5"', "0.5"),
    "wrapped.json": "\ufeff" + json.dumps({"count": 2, "items": CLEAN}, indent=2),
    "lines.jsonl": "\r\n\r\n".join(map(json.dumps, CLEAN)),
    "lines.json": "\n".join(map(json.dumps, CLEAN)),
}
SEEDED = settings(derandomize=True, max_examples=40, deadline=None)
TEXT = st.text(
    st.characters(exclude_categories=["Cs", "Cc", "Mn", "Mc", "Cn"]) | st.sampled_from(',;"\n'),
    max_size=12,
)


def rows_of(path, **pipeline):
    reader = open_reader(path, PipelineDefinition.model_validate(SHOP | pipeline))
    reader.check()
    rows = list(reader)
    assert len(rows) == reader.total
    return rows


def pages_of(path, **pipeline):
    rows = [row for row in rows_of(path, **pipeline) if not (row.skip or row.held_back)]
    assert [row.faults for row in rows] == [[]] * len(rows)
    return [{n: value for n, value in row.fields.items() if value and n != "_file"} for row in rows]


def saved(folder, name, text):
    (folder / name).write_text(text, newline="")
    return folder / name


def workbook(path, **sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append([cell[0] if isinstance(cell, tuple) else cell for cell in row])
            for made, cell in zip(sheet[sheet.max_row], row, strict=False):
                made.number_format = cell[1] if isinstance(cell, tuple) else made.number_format
    book.save(path)
    return path


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_clean_pages(tmp_path, name):
    assert pages_of(saved(tmp_path, name, FORMS[name])) == CLEAN


def test_a_workbook_is_read_from_the_sheet_that_fits(tmp_path):
    rows = [
        ["Price list"],
        [],
        [" ID", "Name", "Price", "Date"],
        [7.0, "Łódź", 1234.5, date(2026, 4, 23)],
    ]
    rows += [[8, "Total", 0.5, datetime(2026, 12, 1)], ["Total", None, "=SUM(C4:C5)"]]  # noqa: DTZ001
    path = workbook(tmp_path / "a.xlsx", Cover=[["Read me", "first"]], Data=rows, Old=[["id"], [1]])

    assert pages_of(path) == CLEAN
    assert pages_of(path, source={"sheet": "Old"}) == [{"id": "1"}]
    with pytest.raises(Refusal, match="Did you mean “Data”"):
        pages_of(path, source={"sheet": "Dat"})


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ("007", "007"),
        ((7, "000"), "007"),
        ((2.5, "0.00"), "2.50"),
        ((0.125, "0.0%"), "12.5%"),
        (0.1 + 0.2, "0.3"),
        (123456789012345, "123456789012345"),
        (True, "TRUE"),
        ("a_x000D_b", "a\rb"),
    ],
)
def test_a_cell_is_the_text_that_it_showed(tmp_path, cell, text):
    [page] = pages_of(workbook(tmp_path / "a.xlsx", Data=[["id", "name"], [1, cell]]))

    assert page["name"] == text


@pytest.mark.parametrize(
    "matter",
    [
        "---\ntitle: 1.10\npubDate: 2026-4-23\nmeta_description: D\n"
        "canonicalURL: /c/\nredirect_from: [/a/]\n---",
        '+++\ntitle = 1.10\ndate = 2026-04-23\ndescription = "D"\n'
        'canonical_url = "/c/"\naliases = ["/a/"]\n+++',
        '{\n"title": 1.10, "date": "23 Apr 2026", "description": "D",'
        '"canonical": "/c/", "alias": ["/a/"]\n}',
    ],
)
@pytest.mark.parametrize("zipped", [False, True])
def test_front_matter_in_each_language_and_under_its_usual_names(tmp_path, matter, zipped):
    path = saved(tmp_path, "é.md", f"{matter}\n\nText.\n")
    if zipped:
        with zipfile.ZipFile(path := tmp_path / "posts.zip", "w") as archive:
            archive.write(tmp_path / "é.md", "posts/é.md")
            archive.writestr("__MACOSX/posts/é.md", "junk")

    assert [row.key for row in rows_of(path)] == ["é.md"]
    assert pages_of(path) == [
        {"title": "1.10", "date": "2026-04-23", "description": "D", "canonical": "/c/"}
        | {"aliases": ["/a/"], "body": "Text."}
    ]


def test_a_zip_cannot_write_outside_its_folder(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr("../../up.md", "A")
        archive.writestr(f"{tmp_path}/absolute.md", "B")

    assert len(rows_of(path)) == 2
    assert not (tmp_path / "absolute.md").exists()


@pytest.mark.parametrize(
    ("text", "iso"),
    [
        *(
            (day, "2026-04-03")
            for day in ["2026/4/3", "20260403", "3.4.2026", "3-Apr-26", "Apr 3, 2026"]
        ),
        ("Friday, 3rd of April 2026", "2026-04-03"),
        ("Fri, 03 Apr 2026 10:00:00 GMT", "2026-04-03T10:00:00+00:00"),
        ("2026-04-03 02:12:52 +0200", "2026-04-03T00:12:52+00:00"),
        ("4/23/2026 1:05 PM", "2026-04-23T13:05:00+00:00"),
        ("04/04/2026", "2026-04-04"),
        *(
            (bad, "")
            for bad in ["2026-02-30", "13/13/2026", "soon", "2026-04-03 25:00", "3 Smarch 2026"]
        ),
    ],
)
def test_date_spellings(text, iso):
    assert dates.read(text) == iso


@pytest.mark.parametrize(
    ("cells", "readings", "rules", "value"),
    [
        (
            "1;03/04/2026",
            "3 April 2026 or 4 March 2026",
            {"date_order": "month-first"},
            "2026-03-04",
        ),
        ("1,234;", "1234 or 1.234", {"decimal_mark": "."}, "1234"),
        ("1.234;", "1.234 or 1234", {"decimal_mark": ","}, "1234"),
    ],
)
def test_a_value_with_two_readings_names_the_setting_that_decides(
    tmp_path, cells, readings, rules, value
):
    path = saved(tmp_path, "a.csv", f"id;name;price;date\n1;A;{cells}\n")
    [row] = rows_of(path)

    assert (row.faults[0].code, row.origin) == ("ambiguous_value", "a.csv, line 2")
    assert (
        f"could be {readings}. Set the pipeline's source.{next(iter(rules))}"
        in row.faults[0].message
    )
    assert value in pages_of(path, source=rules)[0].values()


def test_what_only_looks_like_a_slip_is_left_alone(tmp_path):
    text = "id,name,desc,version\n1.0,Total,x,03/04/2026\n1.1,,y,1.0\n"
    rows = rows_of(saved(tmp_path, "a.csv", text), templates={"body": "{{ desc }}"})

    assert [(row.key, row.skip, row.fields["desc"]) for row in rows] == [
        ("1.0", "", "x"),
        ("1.1", "", "y"),
    ]
    assert rows[0].fields["version"] == "03/04/2026"


def test_a_row_that_only_sounds_like_a_total_or_a_note_is_a_page(tmp_path):
    rows = ["total-war-3,A", "sum-41,", "Total Recall,", "9,Total", "Source Code,", "Total,Oil"]

    assert [
        row.skip for row in rows_of(saved(tmp_path, "a.csv", "\n".join(["id,name", *rows])))
    ] == [""] * 6


def test_with_no_column_to_go_by_the_header_is_the_first_line_as_wide_as_the_rows(tmp_path):
    path = saved(tmp_path, "a.csv", "Doors,Exported 2026\n#,Name,Kind,\n1,Oak,lock\n2,Yale,key\n")
    reader = open_reader(path, PipelineDefinition(site="s"))

    assert [column.field for column in reader.columns()] == ["column_1", "name", "kind"]
    assert reader.notes[0].startswith("Line 2 is taken as the header")


def test_a_decimal_mark_is_for_text_and_not_for_what_was_a_number_already(tmp_path):
    records = '[{"id": 1, "_id": "x", "price": 1.234}, {"id": 2, "price": "1.234"}]'
    sheet = workbook(tmp_path / "a.xlsx", Data=[["id", "price"], [1, 1.234], [2, "1.234"]])

    for path in (sheet, saved(tmp_path, "a.json", records)):
        pages = pages_of(path, source={"decimal_mark": ","})
        assert [(page["id"], page["price"]) for page in pages] == [("1", "1.234"), ("2", "1234")]


def test_a_point_in_a_workbook_is_in_doubt_only_where_the_cell_is_text(tmp_path):
    prices = [1.234, (1.2, "0.000"), "1.5", "1.200"]
    rows = [[key, "A", price] for key, price in enumerate(prices, 1)]
    *clear, doubtful = rows_of(workbook(tmp_path / "a.xlsx", Data=[["id", "name", "price"], *rows]))

    assert [row.fields["price"] for row in clear if not row.faults] == ["1.234", "1.200", "1.5"]
    assert [fault.code for fault in doubtful.faults] == ["ambiguous_value"]


def test_columns_can_be_mapped_and_left_out(tmp_path):
    path = saved(tmp_path, "a.csv", "SKU,Product name,Cost\n1,A,9\n")
    columns = {"SKU": "id", "Product name": "name", "cost": ""}

    assert pages_of(path, source={"columns": columns}) == [{"id": "1", "name": "A"}]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.json", '[{"id": 1},\n{"id": }]', "not valid JSON on line 2"),
        ("a.json", "[" * 100_000, "nested more than"),
        ("a.json", '{"a": [{"id": 1}], "b": [{"id": 2}]}', "several lists"),
        ("a.json", "[1, 2]", "holds no JSON object"),
        ("a.xlsx", "id,name", "is damaged"),
        ("a.zip", "PK", "is damaged"),
        ("a.pdf", "", "is not a CSV"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(tmp_path, name, text, cause):
    with pytest.raises(Refusal, match=cause):
        rows_of(saved(tmp_path, name, text))


@pytest.mark.parametrize(
    ("limit", "name", "cause"),
    [
        ("FILE_BYTES", "a.csv", "is larger than"),
        ("JSON_BYTES", "a.json", "is larger than"),
        ("ROWS", "a.csv", "more than 1 rows"),
        ("ROWS", "a.json", "more than 1 rows"),
        ("COLUMNS", "a.csv", "more than 1 columns"),
        ("UNPACKED_BYTES", "a.xlsx", "Unpacked, a.xlsx is larger"),
        ("FILES", "a.xlsx", "more than 1 files"),
    ],
)
def test_each_limit_refuses_the_file_before_any_row(tmp_path, monkeypatch, limit, name, cause):
    saved(tmp_path, "a.csv", HEAD + ROWS)
    saved(tmp_path, "a.json", json.dumps(CLEAN))
    workbook(tmp_path / "a.xlsx", Data=[["id"]])
    monkeypatch.setattr(limits, limit, 1)

    with pytest.raises(Refusal, match=cause):
        open_reader(tmp_path / name, PipelineDefinition.model_validate(SHOP)).check()


@SEEDED
@given(
    st.lists(st.tuples(TEXT, TEXT), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_any_table_comes_back_from_any_way_of_saving_it(
    tmp_path_factory, cells, delimiter, encoding, end
):
    folder, names = tmp_path_factory.mktemp("any"), ["id", "name", "more"]
    rows = [[str(key), f"n{name}".strip(), more.strip()] for key, (name, more) in enumerate(cells)]
    with (folder / "a.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter, lineterminator=end, quoting=csv.QUOTE_ALL).writerows(
            [names, *rows]
        )
    records = [dict(zip(names, row, strict=True)) for row in rows]
    saved(folder, "a.jsonl", "\n".join(json.dumps(each, ensure_ascii=False) for each in records))

    assert [row.fields for row in rows_of(folder / "a.csv")] == records
    assert [row.fields for row in rows_of(folder / "a.jsonl")] == records


@SEEDED
@given(st.binary(max_size=200), st.sampled_from(["a.csv", "a.json", "a.jsonl", "a.md", "a.zip"]))
def test_any_bytes_give_rows_or_a_refusal(tmp_path_factory, junk, name):
    starts = {"a.csv": b"id,name\n", "a.jsonl": b'{"id": 1}\n', "a.md": b"---\n"}
    (path := tmp_path_factory.mktemp("junk") / name).write_bytes(starts.get(name, b"") + junk)
    with suppress(Refusal):
        for row in rows_of(path):
            row.tidy()
            assert storable(row.source) == row.source


@SEEDED
@given(st.dates(date(1970, 1, 1), date(2068, 1, 1)), st.decimals(-(10**9), 10**9, places=2))
def test_any_date_and_number_is_read_back_in_the_declared_order(day, number):
    assert dates.read(f"{day:%d/%m/%y}", "day-first") == dates.read(f"{day:%B %d, %Y}") == str(day)
    german = f"{number:,}".translate(str.maketrans(",.", ".,"))
    assert numbers.read(german) == numbers.read(f"{number:,}") == f"{number:f}"


@SEEDED
@given(st.text(max_size=30))
def test_a_slug_is_stable_and_fit_for_a_path(text):
    made = slug(text)

    assert made == slug(made) == slug(unicodedata.normalize("NFD", text))
    assert not made or clean_path(f"/x-{made[:150]}") == f"/x-{made[:150]}/"


@SEEDED
@given(st.dictionaries(TEXT, TEXT | st.integers(-9, 9) | st.lists(TEXT), min_size=1))
def test_a_fingerprint_ignores_the_order_of_keys_and_no_value(fields):
    stored, name = fingerprints.fingerprint(fields), next(iter(fields))

    assert fingerprints.matches(stored, json.loads(json.dumps(dict(reversed(fields.items())))))
    assert not fingerprints.matches(stored, fields | {name: [fields[name]]})
