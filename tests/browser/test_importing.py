from io import BytesIO

from playwright.sync_api import expect

from repair.imports.actions import upload_file
from tests.support.scenario import town


def test_a_lead_goes_from_a_spreadsheet_to_a_live_page(scenario, mendery, visit, lead):
    mendery.up()
    page = visit(lead)
    page.get_by_role("link", name="Import a spreadsheet").click()
    page.get_by_label("File").set_input_files(scenario.table([town(1, "Deal"), town(2, "Rye")]))
    page.get_by_role("button", name="Upload and preview").click()

    page.get_by_label("address of a new static site").fill("https://towns.example")
    page.get_by_label("Text", exact=True).fill("{{ name }} is in {{ region }}.")
    page.get_by_role("button", name="Preview", exact=True).click()
    expect(page.get_by_text("https://towns.example/deal/")).to_be_visible()
    page.get_by_role("button", name="Import 2 pages").click()
    page.get_by_role("link", name="See their jobs").click()
    page.get_by_role("link", name="Deal").click()
    page.get_by_role("link", name="Open the page").click()

    expect(page.get_by_text("Deal is in Kent.")).to_be_visible()


def test_the_tick_to_hold_the_pages_outlasts_a_new_preview(scenario, visit, lead):
    rows = {"name": "a.csv", "size": 1, "file": BytesIO(b"id,name,region\n1,Deal,Kent")}
    upload = upload_file(lead, scenario.apply(), **rows)
    scenario.run()
    page = visit(lead, upload.get_absolute_url())
    hold = page.get_by_label("Let them wait for a careful launch")
    hold.check()
    pressed = hold.element_handle()
    page.get_by_role("button", name="Preview again").click()
    pressed.wait_for_element_state("hidden")
    scenario.run()

    expect(hold).to_be_checked()
