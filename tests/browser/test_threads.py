import pytest
from playwright.sync_api import expect

from jobs.models import Review
from tests.support.scenario import AS_GIVEN, article

FILLER = [f"Paragraph {n} says how fees add up over the years." for n in range(60)]
LINKED = "See [the rate table](https://bank.example/rates) for **current prices** before you sign."
FIRST, LAST = "Fees are low. Overpaying is guaranteed to help.", "Fees are low. Ask us."
BODY = "\n\n".join([FIRST, *FILLER[:30], LINKED, *FILLER[30:], LAST])


@pytest.fixture
def job(scenario):
    scenario.apply(gates=["approval"], **AS_GIVEN)
    return scenario.run(article(1, title="Overpaying", body=BODY, path="/fees/"))


def comment(page, text, replacement=None):
    before = page.locator("article.thread").count()
    page.get_by_label("Your comment").fill(text)
    if replacement:
        page.get_by_text("Suggest a replacement").click()
        page.get_by_label("Replace it with").fill(replacement)
    page.get_by_role("button", name="Add the comment").click()
    expect(page.locator("article.thread")).to_have_count(before + 1)
    expect(page.frame_locator(".reading iframe").locator("mark[data-thread]")).not_to_have_count(0)


def drag(page, first, last):
    """Select two elements and what is between them, with the mouse.

    Playwright's own mouse would wait for ever on a timer, in a frame that runs no script.
    """
    first.evaluate("element => element.scrollIntoView({block: 'center'})")
    start, end = first.bounding_box(), last.bounding_box()
    begin = {"x": end["x"] + end["width"] - 1, "y": end["y"] + end["height"] / 2}
    finish = {"x": start["x"] + 1, "y": start["y"] + start["height"] / 2}
    mouse = page.context.new_cdp_session(page)
    for kind, at in [("Pressed", begin), ("Moved", finish), ("Released", finish)]:
        held = {"type": f"mouse{kind}", "button": "left", "clickCount": 1}
        mouse.send("Input.dispatchMouseEvent", held | at)


def test_a_reviewer_comments_an_editor_answers_and_the_reviewer_confirms(
    scenario, job, mendery, visit, editor, reviewer
):
    mendery.up()
    checker = visit(reviewer, f"/jobs/{job.pk}/review/")
    frame = checker.frame_locator(".reading iframe")

    drag(checker, frame.get_by_role("link"), frame.locator("strong"))
    checker.get_by_role("button", name="Comment", exact=True).click()
    expect(checker.get_by_label("Passage")).to_have_value("the rate table for current prices")
    comment(checker, "It has a new name.", "the fee table for today's prices")
    mark, card = frame.locator("a mark"), checker.locator("article.thread")
    expect(mark).to_be_in_viewport()
    expect(card).to_be_in_viewport()

    hint = frame.locator("mark.hint")
    drag(checker, hint, hint)
    checker.get_by_role("button", name="Comment", exact=True).click()
    comment(checker, "No promises.", "likely")
    expect(frame.locator("mark[data-thread]").first).to_have_text("guaranteed")

    checker.get_by_role("button", name="Pick by keyboard").press("Enter")
    for key in ["ArrowDown"] * 70 + ["ArrowUp", "Enter"]:
        checker.keyboard.press(key)
    expect(checker.get_by_label("Your comment")).to_be_focused()
    comment(checker, "Lower than what?")
    expect(frame.locator("p").last.locator("mark")).to_have_text("Fees are low.")
    checker.get_by_role("button", name="Ask for changes").click()
    expect(checker.get_by_text("The job is in the repair queue")).to_be_visible()

    writer = visit(editor, job.get_absolute_url())
    for accepted in (1, 2):
        writer.get_by_role("button", name="Accept").first.click()
        expect(writer.get_by_text("Accepted by editor")).to_have_count(accepted)
    answer = writer.get_by_label("Reply to comment 3")
    answer.press_sequentially("Than the bank's, @rev")
    expect(writer.get_by_role("option", name="reviewer")).to_be_visible()
    answer.press("Enter")
    answer.press("Control+Enter")
    expect(writer.get_by_text("Answered")).to_be_visible()
    writer.get_by_label("Reason").fill("Dealt with the comments.")
    writer.get_by_role("button", name="Re-run from Validate").click()
    expect(writer.get_by_text("It needs its approval.")).to_be_visible()

    checker.get_by_role("link", name="Notifications").click()
    checker.get_by_role("button", name="editor mentioned you").click()
    expect(checker.locator(".thread.chosen")).to_contain_text("Than the bank's, @reviewer")
    checker.get_by_role("link", name="Review it").click()
    expect(checker.locator(".changes ins").first).to_be_in_viewport()
    outcomes = ["Accepted by editor", "Accepted by editor", "Answered"]
    expect(checker.locator("#outcomes .pill")).to_have_text(outcomes)
    checker.get_by_role("button", name="Approve the ticked reviews").click()
    expect(checker.get_by_text("Your approval is on record.")).to_be_visible()
    mendery.settle()

    html = scenario.html("/fees/")
    assert "the fee table</a> for <strong>today's prices</strong> before" in html
    assert "Overpaying is likely to help." in html


def test_approving_asks_first_if_a_comment_is_unsent_or_a_replacement_unapplied(
    job, visit, reviewer
):
    page, asked = visit(reviewer, f"/jobs/{job.pk}/review/"), []
    page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
    approve = page.get_by_role("button", name="Approve the ticked reviews")

    page.get_by_role("button", name="Comment on the title").click()
    page.get_by_label("Your comment").fill("Too short.")
    approve.click()
    page.reload()
    expect(page.get_by_label("Your comment")).to_have_value("Too short.")
    comment(page, "Too short.", "Should you overpay?")
    approve.click()

    assert ["not added it" in asked[0], "1 suggested replacement has" in asked[1]] == [True, True]
    assert not Review.objects.exists()
