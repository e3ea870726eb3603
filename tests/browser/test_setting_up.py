"""Setting everything up in the console, with no terminal, pipeline file or admin."""

from playwright.sync_api import expect

from jobs.models import Job
from tests.support.scenario import town
from tests.support.waiting import until
from tests.support.wordpress import PASSWORD_ENV


def test_from_an_empty_installation_to_pages_on_wordpress(
    scenario, mendery, wordpress, visit, lead, engineer, reviewer, monkeypatch
):
    monkeypatch.delenv(PASSWORD_ENV)
    lead.user.groups.add(*engineer.user.groups.all())  # As the first account: the site is private.
    engineer.user.groups.clear()
    mendery.up()
    page = visit(lead)

    def go(name):
        page.get_by_role("link", name=name, exact=True).first.click()

    def press(name, then):
        page.get_by_role("button", name=name, exact=True).click()
        expect(page.get_by_text(then).first).to_be_visible()

    def fill(**inputs):
        for label, value in inputs.items():
            page.get_by_label(label.replace("_", " "), exact=True).fill(value)

    go("WordPress")
    fill(Name="Magazine", Address=f"{wordpress.url}/wp-admin/", WordPress_user_name="editor")
    fill(Application_password=wordpress.passwords["editor"])
    press("Test the connection", "Mendery is signed in as editor, with the role editor.")
    expect(page.locator("#trial")).to_contain_text("Post types: post, page.")
    press("Test and save", "The site magazine is saved.")

    rows = [town(1, "Deal"), town(2, "Rye"), town(3, "Rye", "Fife")]
    page.get_by_label("File").set_input_files(scenario.table(rows))
    press("Upload and preview", "What will happen")
    fill(Text="{{ name }} is in {{ region }}.")
    page.get_by_label("Another person approves each page first").check()
    press("Preview again", "will wait for review")
    expect(page.locator("#forecast li")).to_contain_text(["2 will wait", "1 will stop"])
    press("Import 3 pages", "See their jobs")

    go("Set-up")
    go("People")
    fill(User_name="desk")
    page.get_by_label("Editor: repairs jobs").check()
    press("Invite", "Give desk this link")
    go("Routing")
    go("Add a team")
    fill(Name="SEO")
    page.get_by_label("desk").check()
    press("Save", "The team seo is saved.")
    mendery.settle()
    go("Add a rule")
    fill(Name="URLs")
    page.get_by_label("That stopped because").select_option("url_conflict")
    page.get_by_label("Goes to the team").select_option("seo")
    expect(page.get_by_text("It would take 1 of")).to_be_visible()
    press("Save", "The rule urls is saved.")

    assert wordpress.posts() == []
    page.get_by_role("link", name="Reviews").first.click()
    expect(page.get_by_text("Nobody approves what they imported or edited")).to_be_visible()
    page = visit(reviewer, "/reviews/")
    go("Deal")
    for box in page.locator("form.decide input[type=checkbox]").all():
        box.check()
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("heading", name="Rye").first).to_be_visible()
    mendery.settle()

    assert "Deal is in Kent." in wordpress.visit("/deal/").text
    assert wordpress.visit("/rye/").status_code == 404
    until(lambda: Job.objects.in_repair().filter(team__name="seo").exists(), "the rule to apply")


def test_a_field_is_inserted_and_a_real_row_follows_the_typing(scenario, visit, lead):
    scenario.run(town(1, "Deal"))
    page = visit(lead, "/pipelines/towns/")
    title = page.get_by_label("Title template", exact=True)
    title.fill("Visit ")
    page.get_by_role("button", name="region", exact=True).click()

    expect(title).to_have_value("Visit {{ region }}")
    expect(page.locator("#sample")).to_contain_text("Visit Kent")
