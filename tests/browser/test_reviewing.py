from playwright.sync_api import expect

from jobs.models import Job
from tests.support.scenario import FOUR_GATES

TITLE = "Should you overpay your mortgage?"


def press(page, name, reason):
    page.get_by_label("Reason").fill(reason)
    page.get_by_role("button", name=name, exact=True).click()


def open_review(page):
    page.goto("/reviews/")
    page.get_by_role("link", name=TITLE).click()
    page.wait_for_load_state()


def test_three_people_take_a_risky_article_from_proposal_to_live(
    scenario, mendery, visit, editor, reviewer, lead
):
    approval = {"approval": {"reviewers": ["lead"]}}
    scenario.apply(templates=None, required=[], risk="high", gates=FOUR_GATES, gate=approval)
    mendery.up()
    writer, checker, chief = visit(editor, "/board/"), visit(reviewer), visit(lead)

    writer.get_by_role("link", name="Propose a job").click()
    writer.get_by_label("Working title").fill(TITLE)
    writer.get_by_label("Pipeline").select_option(label="Towns")
    writer.get_by_label("Goal").fill("Help readers decide.")
    writer.get_by_label("References").fill("https://bank.example/rates")
    writer.get_by_role("button", name="Propose").click()
    expect(writer.get_by_text("This is a proposal.")).to_be_visible()

    chief.goto("/board/")
    chief.locator("[data-stage=proposed]").get_by_role("link", name=TITLE).click()
    press(chief, "Accept the proposal", "Readers ask for it.")
    expect(chief.get_by_text("needs a brief or a draft")).to_be_visible()

    writer.reload()
    writer.get_by_role("textbox", name="Brief").fill("Compare it with saving.")
    press(writer, "Save", "The brief.")
    expect(writer.get_by_text("It has a brief, and needs a draft.")).to_be_visible()
    writer.get_by_role("textbox", name="Text").fill("Overpaying is guaranteed to save you 30%.")
    press(writer, "Save and send for checks", "The draft.")
    expect(writer.get_by_text("It needs its source review.")).to_be_visible()

    open_review(checker)
    expect(checker.frame_locator("iframe").get_by_text("guaranteed to save")).to_be_visible()
    expect(checker.locator("mark")).to_have_text("guaranteed")
    expect(checker.get_by_role("link", name="https://bank.example/rates")).to_be_visible()
    checker.get_by_label("Note").fill("We cannot promise that.")
    checker.get_by_text("Add a comment").click()
    checker.get_by_label("Passage").fill("is guaranteed to save you 30%")
    checker.get_by_text("Suggest a replacement").click()
    checker.get_by_label("Replace it with").fill("can save you interest")
    checker.get_by_role("button", name="Add the comment").click()
    expect(checker.get_by_text("1 comment is open")).to_be_visible()
    checker.get_by_role("button", name="Ask for changes").click()
    expect(checker.get_by_text("The job is in the repair queue")).to_be_visible()

    writer.goto("/")
    writer.get_by_role("link", name=TITLE).click()
    writer.wait_for_load_state()
    writer.get_by_role("button", name="Accept").click()
    expect(writer.get_by_text("Accepted by editor")).to_be_visible()
    press(writer, "Re-run from Validate", "As suggested.")
    expect(writer.get_by_text("It needs its source review.")).to_be_visible()

    open_review(checker)
    expect(checker.locator(".changes ins").first).to_contain_text("can")
    for box in ["Every figure and claim", "Inclusiveness review", "Readability review"]:
        checker.get_by_role("checkbox", name=box).check()
    checker.get_by_text("Add evidence").click()
    checker.get_by_label("A link").fill("https://bank.example/overpaying")
    checker.get_by_role("button", name="Add it").click()
    expect(checker.get_by_role("link", name="bank.example/overpaying")).to_be_visible()
    expect(checker.get_by_role("checkbox", name="Every figure and claim")).to_be_checked()
    checker.get_by_role("button", name="Approve the ticked reviews").click()
    expect(checker.get_by_text("Your approval is on record.")).to_be_visible()
    mendery.settle()
    assert not scenario.folder.exists()

    open_review(chief)
    chief.get_by_role("button", name="Approve the ticked reviews").click()
    chief.get_by_role("link", name="Open the job").click()
    chief.get_by_role("link", name="Open the page").click()
    expect(chief.get_by_text("Overpaying can save you interest.")).to_be_visible()

    decided = Job.objects.get().reviews.order_by("id")
    assert [(each.gate, each.decision, each.reviewer.username) for each in decided] == [
        ("source", "changes", "reviewer"),
        *((gate, "approve", "reviewer") for gate in FOUR_GATES[:3]),
        ("approval", "approve", "lead"),
    ]
