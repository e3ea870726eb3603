"""The grid, with the keys and the clipboard of a real browser."""

import pytest
from playwright.sync_api import expect

from jobs.models import Batch
from repair.actions.repair import repair
from tests.support.scenario import town

NAMES = ["Deal", "Rye", "Hythe", "Lydd"]


def paste(page, text):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    page.keyboard.press("Control+v")


def column(page, number=1):
    cells = page.locator(f"#grid td:nth-of-type({number}) textarea")
    return cells.evaluate_all("cells => cells.map(cell => cell.value)")


@pytest.fixture
def page(scenario, visit, editor):
    scenario.run(*(town(100 + key, name, "") for key, name in enumerate(NAMES)))
    page = visit(editor, "/grid/?code=missing_field&field=name")
    expect(page.locator("#grid textarea").first).to_be_focused()
    return page


def test_a_pasted_column_cures_its_rows_as_the_grid_foretold(scenario, mendery, visit, editor):
    names = [f"Town {number}" for number in range(121)] + ["Town 0", "Town 1"]
    scenario.run(*(town(key, name, "") for key, name in enumerate(names)))
    mendery.up()
    page = visit(editor)

    page.get_by_role("link", name="Causes").click()
    page.get_by_role("link", name="Fix each in a grid").click()
    expect(page.locator("#grid textarea").first).to_be_focused()
    paste(page, "".join(f"Region {number}\r\n" for number in range(123)))
    expect(page.locator("#grid-tally")).to_contain_text("121 would pass, 2 would still fail.")
    expect(page.locator(".verdict").last).to_contain_text("“Town 1” above gets its URL")
    page.get_by_label("Reason").fill("From the atlas.")
    page.get_by_role("button", name="Save and re-run 123 jobs").click()

    expect(page.locator("#headline")).to_have_text("121 succeeded, 2 failed as expected.")
    assert all(f"a town in Region {n}." in scenario.html(f"/town-{n}/") for n in range(121))


def test_a_block_goes_by_its_keys_and_its_headings_and_says_what_it_left_out(page):
    paste(page, '103\t"Kent\n""East"""\n999\tNowhere\n100\t"Big" Kent\n101\tA\n101\tB')
    assert column(page) == ['"Big" Kent', "", "", 'Kent\n"East"']
    said = page.locator("#grid-said")
    expect(said).to_contain_text(
        "Matched 2 rows by Id. Left out 1 line whose key is not here: 999."
    )
    expect(said).to_contain_text("come twice with different values: 101")

    paste(page, "Name\tPopulation\tID\tRegion\nOld Rye\t9000\t101\tSussex")
    assert (column(page)[1], column(page, 2)[1]) == ("Sussex", "Old Rye")
    expect(said).to_contain_text("Left out 1 column that the grid does not show: Population")

    before = column(page)
    for doubtful in ["County\na\nb\nc\nd", "Region\tTown\nKent\tLydd", "Lydd\tKent\t9000"]:
        paste(page, doubtful)
        expect(said).to_contain_text("Nothing was pasted")
        assert column(page) == before

    paste(page, "a\tb\nc\td\ne\tf\ng\th\ni\tj\nk\tl")
    assert (column(page), column(page, 2)) == (list("aceg"), list("bdfh"))
    expect(said).to_contain_text("2 lines did not fit")


def test_keys_move_fill_clear_and_undo_as_in_a_spreadsheet(page):
    press = page.keyboard.press
    page.keyboard.type("Kent")
    press("ArrowRight")
    page.keyboard.type("Dover")
    press("Escape")
    for key in ["ArrowLeft", "Shift+ArrowDown", "Shift+ArrowDown", "Control+d"]:
        press(key)
    assert (column(page), column(page, 2)) == (["Kent", "Kent", "Kent", ""], NAMES)

    for key in ["Enter", "Delete", "Enter", "F2", "ArrowLeft", "n", "Control+z", "Control+z"]:
        press(key)
    assert column(page) == ["Kent", "Kent", "Kent", ""]
    press("Control+Shift+z")
    assert column(page) == ["Kent", "", "Kent", ""]
    page.get_by_role("button", name="Fill down").click()
    assert (column(page), Batch.objects.count()) == (["Kent", "", "", ""], 0)


def test_nothing_typed_is_lost_to_a_reload_a_lost_connection_or_a_colleague(
    scenario, page, colleague
):
    paste(page, "Kent\nSussex\nEssex")
    page.get_by_label("Reason").fill("From the atlas.")
    page.route("**/grid/save/", lambda route: route.abort(), times=1)
    page.get_by_role("button", name="Save and re-run").click()
    expect(page.get_by_role("alert")).to_contain_text("What you typed is safe")

    repair(colleague, scenario.job(101), values={"region": "Fife"}, reason="Mine.")
    scenario.run()
    page.reload()
    expect(page.locator(".verdict").nth(1)).to_contain_text("Its saved Region is “Fife”")
    assert column(page) == ["Kent", "Sussex", "Essex", ""]
    page.get_by_role("button", name="Save and re-run 2 jobs").click()

    expect(page.get_by_text("did not take this row")).to_be_visible()
    page.get_by_role("button", name="Keep mine").click()
    expect(page.locator("#grid-tally")).to_contain_text("1 would pass")
    page.get_by_label("Reason").fill("It is in Sussex.")
    page.keyboard.press("Enter")
    page.wait_for_url("**/batches/*/")
    scenario.run()
    assert "Rye is a town in Sussex." in scenario.html("/rye/")


def test_a_columns_suggestions_are_taken_in_one_step(scenario, visit, editor):
    scenario.run(town(1, "Ashford"), town(2, "Ashford", "Surrey"), town(3, "Ashford", "Devon"))
    page = visit(editor, "/grid/")
    page.get_by_role("button", name="Take the column's suggestions").click()

    expect(page.locator("#grid-tally")).to_contain_text("2 would pass.")
    assert column(page) == ["/ashford-surrey/", "/ashford-devon/"]


def test_back_after_a_save_puts_no_text_in_another_jobs_row(scenario, page):
    page.keyboard.type("Kent")
    page.get_by_label("Reason").fill("From the atlas.")
    page.keyboard.press("Enter")
    page.wait_for_url("**/batches/*/")
    scenario.run()
    page.go_back()

    expect(page.get_by_role("heading", name="Fix 3 jobs in a grid")).to_be_visible()
    page.wait_for_load_state()
    assert (column(page), column(page, 2)) == ([""] * 3, NAMES[1:])


def test_a_choice_and_a_date_are_picked_in_their_cells(scenario, visit, editor):
    scenario.apply(fields={"region": {"choices": ["Kent", "Fife"]}, "opens": {"type": "date"}})
    scenario.run(town(1, region="Knet", opens="2027-03-31"), town(2, opens="soon"))
    page = visit(editor, "/grid/")
    region, opens = page.locator("td.faulty textarea").all()

    region.click()
    page.get_by_label("Choose Region").select_option("Fife")
    opens.click()
    page.get_by_label("Choose Opens").fill("2027-04-03")

    expect(region).to_have_value("Fife")
    expect(opens).to_have_value("2027-04-03")
    expect(page.locator(".verdict[data-state=passes]")).to_have_count(2)
