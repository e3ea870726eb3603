"""The pipeline that is guessed from a file, and which exists only once its import starts."""

from io import BytesIO

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from openpyxl import Workbook

from jobs.models import Event, Job, Pipeline, Site, Upload, UploadPart
from tests.support.pages import form_data, parse, text_of
from tests.support.scenario import STATIC

FORM = "main form[hx-post]"


@pytest.fixture
def console(scenario, as_, lead):
    scenario.configure(site={"atlas": STATIC})
    client = as_(lead)

    def upload(content, name="rows.csv"):
        file = SimpleUploadedFile(name, content if isinstance(content, bytes) else content.encode())
        return client.post("/imports/", {"file": file, "pipeline": ""}, follow=True)

    def press(page, **typed):
        return client.post(page.request["PATH_INFO"], form_data(page, FORM) | typed, follow=True)

    def publish(page):
        press(page, do="import")
        scenario.run()

    client.upload, client.press, client.publish = upload, press, publish
    return client


def test_a_shops_export_gives_its_text_and_keeps_its_cost_price(scenario, console):
    rows = "Handle,Title,Body (HTML),Cost per item\nsaw-1,Bow saw,<p>It cuts logs.</p>,9.87\n"
    console.publish(console.upload(rows))

    html = scenario.html("/saw-1/")
    assert ("<p>It cuts logs.</p>" in html, "9.87" in html) == (True, False)


def test_a_table_with_no_text_lists_no_private_column(scenario, console):
    console.publish(console.upload("sku,name,colour,supplier cost\n1,Saw,Red,9.87\n"))

    html = scenario.html("/saw/")
    assert ("Red" in html, "9.87" in html) == (True, False)


@pytest.mark.parametrize(
    ("first", "second", "paths"),
    [
        ("https://old.example/a/deal/", "https://old.example/b/rye/", ["/a/deal/", "/b/rye/"]),
        ("https://deal.example/", "https://rye.example/", ["/deal/", "/rye/"]),
    ],
)
def test_a_url_column_gives_the_paths_if_it_is_of_one_site(scenario, console, first, second, paths):
    console.publish(console.upload(f"Title,Text,Page URL\nDeal,A.,{first}\nRye,B.,{second}\n"))
    assert scenario.sitemap() == paths


def test_the_key_is_chosen_by_every_row(console):
    rows = "".join(f"Town {n if n < 250 else 1},place{n}\n" for n in range(260))
    assert form_data(console.upload(f"name,place\n{rows}"), FORM)["key"] == "place"


def test_the_sheet_with_the_pages_is_taken_and_named_and_can_be_changed(console):
    book = Workbook()
    book.active.title = "Stock"
    for row in (list("abcdef"), [1, 2, 3, 4, 5, 6], [7, 8, 9, 10, 11, 12]):
        book.active.append(row)
    for row in (["title", "body"], ["Deal", "A town."]):
        (book["Pages"] if "Pages" in book else book.create_sheet("Pages")).append(row)
    book.save(file := BytesIO())

    page = console.upload(file.getvalue(), "book.xlsx")
    assert "This is the sheet “Pages”, one of 2." in text_of(page)
    page = console.press(page, sheet="Stock")
    assert (text_of(page, "#headline")[:13], form_data(page, FORM)["key"]) == ("2 rows: 2 new", "a")


def test_the_menu_of_fields_has_image_tags_and_author(console):
    options = parse(console.upload("id,name\n1,Deal\n")).css("[name=column-name] option")
    assert {"image", "tags", "author", "url"} <= {each.text() for each in options}


def test_the_guess_can_change_until_the_import_and_only_what_was_previewed_starts(
    scenario, console
):
    page = console.upload("id,name\n1,Deal\n")
    page = console.press(page, path_template="/towns/{{ name | slug }}/", do="import")
    assert (Pipeline.objects.count(), "/towns/deal/" in text_of(page)) == (0, True)

    console.publish(page)
    assert scenario.sitemap() == ["/towns/deal/"]


def test_a_dropped_file_leaves_nothing(console):
    events = Event.objects.count()
    page = console.press(console.upload("id,name\n1,Deal\n"), base_url="new.example")
    assert "https://new.example/deal/" in text_of(page)
    console.press(page, do="drop")

    assert [model.objects.count() for model in (Upload, UploadPart, Pipeline)] == [0, 0, 0]
    assert (Site.objects.count(), Event.objects.count()) == (1, events)


def test_rows_with_no_key_or_a_repeated_one_keep_their_titles(scenario, console):
    rows = "".join(f"{n},Town {n}\n" for n in range(1, 9))
    console.publish(console.upload(f"id,name\n{rows}1,Twice\n,Keyless\n"))

    stuck = Job.objects.in_repair().order_by("id")
    assert [job.page.title for job in stuck] == ["Twice", "Keyless"]
