import zipfile
from base64 import b64encode
from datetime import date

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from openpyxl import Workbook

from jobs.errors import Refusal
from jobs.intake.search_console import Figures, read_export
from jobs.models import Measurement, Priority, Site
from repair.actions.import_measurements import import_measurements
from repair.actions.repair import repair
from repair.actions.revise import revise
from tests.support.pages import text_of
from tests.support.scenario import town

DEAL = "https://atlas.example/deal/"
PAGES = f"Top pages,Clicks,Impressions,CTR,Position\n{DEAL},12,3400,0.35%,7.25\n"
QUERIES = f"Top queries,Clicks,Impressions,CTR,Position\n{DEAL},1,1,100%,1\n"
DATES = "Date,Clicks,Impressions,CTR,Position\n2026-03-28,1,2,50%,3\n2026-03-01,1,2,50%,3\n"


def written(folder, text, name="Pages.csv"):
    (folder / name).write_text(text)
    return folder / name


def zipped(folder):
    with zipfile.ZipFile(folder / "export.zip", "w") as archive:
        for name, text in {"Queries.csv": QUERIES, "Pages.csv": PAGES, "Dates.csv": DATES}.items():
            archive.writestr(name, text)
    return folder / "export.zip"


def workbook(folder):
    book = Workbook()
    book.active.append(["Top queries", "Clicks", "Impressions", "CTR", "Position"])
    sheet = book.create_sheet("Seiten")
    sheet.append(["Die häufigsten Seiten", "Klicks", "Impressionen", "CTR", "Position"])
    sheet.append([DEAL, 12, 3400, 0.0035, 7.25])
    book.save(folder / "export.xlsx")
    return folder / "export.xlsx"


@pytest.mark.parametrize(
    "file",
    [
        zipped,
        workbook,
        PAGES,
        f"Seiten;Klicks;Impressionen;CTR;Position\n{DEAL};12;3.400;0,35 %;7,25\n",
        f'Report\n\nPosition,Page,Impressions,Clicks\n7.25,{DEAL},"3,400",12.0\n',
        "Top pages,Last 28 days Clicks,Previous 28 days Clicks,Last 28 days Impressions,"
        "Previous 28 days Impressions,Last 28 days Position,Previous 28 days Position\n"
        f"{DEAL},12,1,3400,2,7.25,3\n",
        f'Sayfalar,Tıklamalar,Gösterimler,TO,Konum\n{DEAL},12,3400,"%0,83","7,25"\n',  # noqa: RUF001
        "Seiten;Klicks jetzt;Klicks vorher;Impressionen jetzt;Impressionen vorher;CTR jetzt;"
        f"CTR vorher;Rang jetzt;Rang vorher\n{DEAL};12;1;3.400;2;0,35\u00a0%;50 %;7,25;3\n",
    ],
)
def test_each_form_of_export_gives_the_same_figures(tmp_path, file):
    path = file(tmp_path) if callable(file) else written(tmp_path, file)
    assert read_export(path).rows == [Figures(DEAL, 12, 3400, 7.25)]


@pytest.mark.parametrize("text", [QUERIES, DATES, "", f"Page,Clicks\n{DEAL},1\n"])
def test_another_table_is_refused(tmp_path, text):
    with pytest.raises(Refusal, match="has no table of pages"):
        read_export(written(tmp_path, text))


def test_figures_show_on_the_page_and_raise_its_jobs_priority(scenario, lead, as_):
    scenario.run(town(1, "Deal"), town(2, "Rye"))
    scenario.run(town(1, "Deal", region=""), town(2, "Rye", region=""))
    file = SimpleUploadedFile("export.zip", zipped(scenario.home).read_bytes())

    as_(lead).post("/sites/atlas/", {"do": "measure", "file": file})
    scenario.run()

    shown = text_of(
        as_(lead).get(scenario.page(1).get_absolute_url()), ".figures tbody :is(th, td)"
    )
    assert shown == "1 Mar to 28 Mar 2026 12 3,400 7.3"
    assert [scenario.job(key).priority for key in (1, 2)] == [Priority.URGENT, Priority.NORMAL]


def test_an_import_can_be_repeated_and_an_older_one_does_not_count_as_the_latest(
    scenario, lead, api
):
    scenario.run(town(1, "Deal"))
    for until, text in [("2026-03-01", PAGES)] * 2 + [("2026-01-01", PAGES.replace("3400", "9"))]:
        file = b64encode(text.encode()).decode()
        reply = api(lead, "sites/atlas/measurements", file_name="a.csv", file=file, until=until)
        assert reply.json()["pages"] == 1

    assert (Measurement.objects.count(), scenario.page(1).impressions) == (2, 3400)


def test_old_addresses_add_up_and_what_cannot_be_used_is_named(scenario, lead):
    job = revise(lead, scenario.run(town(1, "Deal")), reason="Move it.")
    repair(lead, job, values={"path": "/kent/deal/"}, reason="Move it.")
    scenario.run()
    new = "https://atlas.example/kent/deal/"
    more = f"{new},8,600,1%,2\n{new}#map,5,500,1%,2\n{new}x/,1,1,1%,1\n{new},many,1,1%,1\n"
    path = written(scenario.home, PAGES + more)

    result = import_measurements(lead, Site.objects.get(), path, until=date(2026, 3, 1))

    assert (result.rows, result.pages, result.skipped, len(result.notes)) == (5, 1, 2, 2)
    figures = Measurement.objects.values_list("url", "clicks", "impressions", "position").get()
    assert figures == (new, 25, 4000, round((7.25 * 3400 + 2 * 600) / 4000, 2))


@pytest.mark.parametrize(("rows", "is_warned"), [(999, False), (1000, True)])
def test_an_export_that_search_console_has_cut_short_is_warned_of(scenario, lead, rows, is_warned):
    scenario.run(town(1, "Deal"))
    more = "".join(f"{DEAL}#part-{n},1,1,100%,1\n" for n in range(rows - 1))
    result = import_measurements(lead, Site.objects.get(), written(scenario.home, PAGES + more))

    assert (any("1,000 rows" in note for note in result.notes), result.skipped) == (is_warned, 0)
