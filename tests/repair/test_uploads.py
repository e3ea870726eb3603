"""Importing through the console and the API, and sending failing rows upstream."""

import base64
import json
from io import BytesIO

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.utils import timezone
from openpyxl import load_workbook

from jobs.intake import importer
from jobs.models import Absence, Job, Page, Pipeline, State, Upload, UploadPart
from jobs.models.blob import unpack
from repair.actions.claim import claim
from repair.actions.repair import repair
from repair.imports import uploads
from tests.support.pages import form_data, text_of
from tests.support.scenario import AS_GIVEN, town

FORM = "main form[hx-post]"


@pytest.fixture
def console(scenario, as_, lead):
    client = as_(lead)

    def upload(text, name="rows.csv", pipeline="towns"):
        file = SimpleUploadedFile(name, text.encode())
        return client.post("/imports/", {"file": file, "pipeline": pipeline}, follow=True)

    def press(page, **typed):
        return client.post(page.request["PATH_INFO"], form_data(page, FORM) | typed, follow=True)

    client.upload, client.press = upload, press
    return client


def test_a_preview_counts_every_row_and_changes_nothing(scenario, console):
    scenario.run(town(1), town(2), town(3))
    page = console.upload("id,name,region\n1,Town 1,Kent\n2,Town 2,Fife\n4,New,Kent\nTotal,,\n")

    assert text_of(page, "#headline") == (
        "4 rows: 1 new, 1 changed, 1 unchanged, 1 skipped. 1 page is not in it."
    )
    for words in ("Changed: Region", "/new/", "a row of totals", "have gone: 1 (“Town 3”)."):
        assert words in text_of(page)
    assert (Page.objects.count(), Job.objects.count()) == (3, 3)

    console.press(page, do="import")
    scenario.run()
    assert scenario.sitemap() == ["/new/", "/town-1/", "/town-2/", "/town-3/"]
    assert (Upload.objects.get().state, UploadPart.objects.count()) == ("done", 0)
    assert console.press(page, do="import").status_code == 409


def test_a_mapping_is_previewed_first_and_then_kept_for_the_next_import(scenario, console):
    scenario.apply()
    text = "Code,Place,region,date\n1,Deal,Kent,03/04/2026\n"
    page = console.upload(text)
    assert "has no column “id”" in text_of(page, "#headline")

    choices = {"column-code": "id", "column-place": "name", "date_order": "day-first"}
    page = console.press(page, do="import", **choices)
    assert (text_of(page, "#headline")[:12], Page.objects.count()) == ("1 row: 1 new", 0)
    console.press(page, do="import", hold="on")
    scenario.run()

    assert (scenario.job(1).held, scenario.fields(1)["date"]) == (True, "2026-04-03")
    (scenario.home / "again.csv").write_text(text)
    assert scenario.import_path(scenario.home / "again.csv").unchanged == 1


def test_the_first_guess_at_a_pipeline_publishes_the_file(scenario, console):
    page = console.upload("Product ID,Name,2024,Price (€)\n1,Spade,9,12\n", "Our tools.csv", "")
    assert "Either choose a site" in text_of(console.press(page), "#refusal")
    console.press(console.press(page, base_url="https://tools.example"), do="import")
    scenario.run()

    html = (scenario.home / "our-tools/spade/index.html").read_text()
    assert ("2024: 9" in html, "Price (€): 12" in html) == (True, True)
    assert Pipeline.objects.get().definition["key"] == "product_id"


def test_an_import_whose_process_died_is_taken_up_again(scenario, console, monkeypatch):
    scenario.apply()
    page = console.upload("id,name,region\n" + "".join(f"{n},T{n},Kent\n" for n in range(5)))
    monkeypatch.setattr(importer, "ROWS_PER_TRANSACTION", 2)
    monkeypatch.setattr(uploads, "SECONDS_PER_PASS", 0)
    page = console.press(page, do="import", hold="on")
    while not Page.objects.exists():
        uploads.advance_uploads()
    assert text_of(console.get(page.request["PATH_INFO"]), "#headline") == "Importing 2 of 5 rows …"

    uploads._under_way.clear()
    Upload.objects.update(due_at=timezone.now())
    scenario.run()
    report = Upload.objects.get().report
    assert (report["created"], report["unchanged"], Job.objects.count()) == (3, 2, 5)


def test_an_import_through_the_api_and_a_line_that_is_not_json(scenario, api, lead):
    scenario.apply()
    text = f"{json.dumps(town(1))}\n{{broken\n{json.dumps({'id': 2, 'deep': [[[]]]})}"
    text = text.replace("[[[]]]", "[" * 30 + "]" * 30)
    file = base64.b64encode(text.encode()).decode()
    made = api(lead, "imports", pipeline="towns", file_name="../a.jsonl", file=file).json()
    api(lead, f"imports/{made['id']}/start")
    scenario.run()

    assert api(lead, f"imports/{made['id']}", get={}).json()["report"]["created"] == 3
    stuck = Job.objects.filter(failure__code="unreadable_source").order_by("id")
    assert [job.page.origin for job in stuck] == ["a.jsonl, line 2", "a.jsonl, line 3"]


def corrected(scenario, content, edits):
    """The sheet with some cells changed, each named by its page and its column."""
    book = load_workbook(BytesIO(content))
    header, *rows = book.active.iter_rows()
    names = [cell.value for cell in header]
    for (key, name), value in edits.items():
        [row] = [row for row in rows if row[-1].value == key]
        row[names.index(name)].value = value
    book.save(path := scenario.home / "corrected.xlsx")
    return path


def test_failing_rows_go_out_as_text_and_come_back_unchanged(scenario, console):
    awkward = {
        "a": "=1+1",
        "b": "'007",
        "c": "_x0041_\x07",
        "d": "x" * 40_000,
        "e": "7.0",
        "date": "spring",
    }
    scenario.run(town("007", region="", **awkward), town(2, region=""), town(3))
    content = console.get("/failing-rows/?pipeline=towns").getvalue()

    cells = [cell for row in load_workbook(BytesIO(content)).active.iter_rows() for cell in row]
    assert {cell.data_type for cell in cells if cell.value} == {"s"}
    report = scenario.import_path(corrected(scenario, content, {}))
    assert (report.rows, report.unchanged, report.gone) == (2, 2, 0)

    scenario.import_path(corrected(scenario, content, {("007", "region"): "Kent"}))
    scenario.run()
    assert (scenario.job("007").state, scenario.job(2).in_repair) == (State.COMPLETED, True)
    assert awkward.items() <= unpack(scenario.page("007").source)[0].items()


def test_a_corrected_key_moves_to_the_page_so_that_the_teams_own_file_finds_it(scenario, console):
    scenario.run(town(1), town(1, "Deal"), town("", "Rye") | {"id": ""}, town(2))
    keyless = Page.objects.get(key__startswith="row-").key
    content = console.get("/failing-rows/").getvalue()
    cells = {("1~2", "id"): "5", (keyless, "id"): "2"}
    report = scenario.import_path(corrected(scenario, content, cells))
    scenario.run()

    assert (scenario.job(5).state, scenario.job(keyless).in_repair) == ("completed", True)
    assert report.notes[-1].endswith("skipped. The key “2” is not free.")
    assert scenario.add(town(5, "Deal")).created == 0


def test_a_markdown_file_keeps_its_lists_and_its_overrides_through_the_sheet(scenario, editor):
    scenario.apply(**AS_GIVEN)
    scenario.add_files({"a.md": "---\ntags: [a, b]\nextra: {x: y}\n---\n    code\n\nText."})
    scenario.run()
    repair(
        editor, scenario.job("a.md"), values={"description": "Mine."}, rerun=None, reason="Edit."
    )
    call_command("export", str(scenario.home / "out.xlsx"), "--pipeline=towns")

    scenario.import_path(
        corrected(scenario, (scenario.home / "out.xlsx").read_bytes(), {("a.md", "title"): "T"})
    )
    scenario.run()
    fields = scenario.fields("a.md")
    assert (fields["tags"], fields["extra"], fields["description"]) == (
        ["a", "b"],
        {"x": "y"},
        "Mine.",
    )
    assert "<code>code" in scenario.html("/a/")


def test_a_second_copy_of_the_sheet_undoes_nothing_and_each_fault_needs_its_own_fix(
    scenario, console, editor
):
    scenario.apply(
        fields={"price": {"type": "number"}}, source={"columns": {"name": "other", "place": "name"}}
    )
    rows = [
        {"id": "1", "place": "Deal", "region": ""},
        {"id": "2", "place": "Rye", "region": "Kent"},
    ]
    scenario.run(rows[0] | {"name": "x"}, rows[1] | {"date": "03/04/2026", "price": "1,234"})
    content = console.get("/failing-rows/").getvalue()

    scenario.import_path(corrected(scenario, content, {("1", "region"): "Kent"}))
    scenario.import_path(corrected(scenario, content, {("2", "date"): "3 April 2026"}))
    scenario.run()
    assert (scenario.job(1).state, scenario.job(2).failure.fields) == (State.COMPLETED, ["price"])
    repair(editor, scenario.job(2), values={"price": "1234"}, reason="Over a thousand.")
    scenario.run()
    assert scenario.job(2).state == State.COMPLETED


def bring_back(scenario, client, content, cells):
    with corrected(scenario, content, cells).open("rb") as file:
        address = client.post("/imports/", {"file": file, "pipeline": "towns"}).url
    preview = text_of(client.get(address), "main")
    client.post(address, {"do": "import"})
    scenario.run()
    return preview


def test_an_editor_brings_rows_back_as_edits_that_the_next_import_leaves_alone(
    scenario, as_, editor
):
    scenario.run(town(1, "Deal", ""), town(2, "Rye", ""))
    repair(editor, scenario.job(2), values={"name": "Old Rye"}, rerun=None, reason="Edit.")
    content = as_(editor).get("/failing-rows/").getvalue()
    assert "Old Rye" in [cell.value for cell in load_workbook(BytesIO(content)).active[3]]

    preview = bring_back(scenario, as_(editor), content, {("1", "region"): "Kent"})
    scenario.run(town(1, "Deal", "") | {"more": "x"})

    assert "Save and re-run 1 job" in preview
    assert "Deal is a town in Kent." in scenario.html("/deal/")
    assert list(scenario.page(1).overrides.values_list("field", "author")) == [("region", "editor")]


def test_returned_cells_are_under_the_forms_rules_and_gates(scenario, as_, editor, colleague):
    scenario.apply(sensitive=["region"])
    scenario.run(*(town(key, f"Town {key}", "") for key in (1, 2, 3)))
    content = as_(editor).get("/failing-rows/").getvalue()
    claim(colleague, scenario.job(2))
    repair(colleague, scenario.job(3), values={"region": "Fife"}, rerun=None, reason="Edit.")

    preview = bring_back(scenario, as_(editor), content, {(k, "region"): "Kent" for k in "123"})

    assert "colleague has claimed this job" in preview
    assert "“Region” has become “Fife” since the download" in preview
    assert [scenario.fields(key)["region"] for key in (1, 2, 3)] == ["Kent", "", "Fife"]
    assert (scenario.job(1).state, scenario.sitemap()) == (State.AWAITING_REVIEW, [])


def test_an_editor_can_import_no_other_file_and_see_nobody_elses(scenario, console, as_, editor):
    scenario.apply()
    for client, status in [(as_(editor), 403), (console, 302)]:
        with scenario.table([town(1)]).open("rb") as file:
            reply = client.post("/imports/", {"file": file, "pipeline": "towns"})
        assert reply.status_code == status

    assert Upload.objects.count() == 1
    assert [as_(editor).get(reply.url).status_code, as_(editor).post(reply.url).status_code] == [
        403
    ] * 2


def test_a_column_that_an_editor_added_for_their_own_notes_is_passed_over(scenario, console):
    scenario.run(town(1, region=""))
    path = corrected(scenario, console.get("/failing-rows/").getvalue(), {("1", "region"): "Kent"})
    book = load_workbook(path)
    book.active.insert_cols(1)
    book.active["A1"], book.active["A2"] = "Checked by", "the desk"
    book.save(path)
    report = scenario.import_path(path)

    assert (report.updated, "“checked_by” is no field" in report.notes[-1]) == (1, True)


def test_a_file_with_only_some_of_the_rows_lists_none_as_gone(scenario, console):
    scenario.run(town(1), town(2))
    page = console.press(console.upload("id,name,region\n3,New,Kent\n"), do="preview", partial="on")
    console.press(page, do="import")
    scenario.run()

    assert (len(scenario.sitemap()), Absence.objects.count()) == (3, 0)
