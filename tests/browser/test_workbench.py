"""An editor's sitting: from job to job by the keyboard, in lists that follow their filters."""

from playwright.sync_api import expect

from jobs.models import Event, Job, State
from tests.support.scenario import AS_GIVEN, article, town

LAPTOP = {"width": 1366, "height": 768}


def test_twenty_mixed_failures_are_fixed_from_the_keyboard_alone(scenario, mendery, visit, editor):
    scenario.apply(limits={"title": {"max": 30}})
    scenario.run(town(99, "Ashford"))
    kinds = [lambda n: town(n, f"Town {n}", ""), lambda n: town(n, "Ashford", f"Shire {n}")]
    kinds.append(lambda n: town(n, f"A town with far too long a name {n}"))
    scenario.run(*(kinds[n % 3](n) for n in range(20)))
    mendery.up()
    page, visited = visit(editor), []
    page.on("framenavigated", lambda frame: visited.append(frame.url))
    page.keyboard.press("n")

    for number in range(20):
        fault = page.locator(".at-fault [data-field]").first
        expect(fault).to_be_focused()
        address, name = page.url, fault.get_attribute("data-field")
        page.keyboard.press("Control+a")
        page.keyboard.type(f"/fixed-{number}/" if name == "path" else f"Fixed {number}")
        page.keyboard.press("Control+Shift+Enter")
        expect(page.get_by_label("Reason")).not_to_have_value("")
        page.keyboard.press("Enter")
        page.wait_for_url(lambda now, before=address: now != before)

    mendery.settle()
    assert (len(scenario.sitemap()), Job.objects.exclude(state=State.COMPLETED).count()) == (21, 0)
    assert [at for at in visited if at.startswith("http") and "/jobs/" not in at] == [page.url]
    reasons = set(Event.objects.filter(action="edited").values_list("reason", flat=True))
    assert reasons == {"Filled in Region.", "Changed URL path.", "Changed Title."}


def test_the_first_job_and_the_field_at_fault_are_high_on_a_laptops_screen(
    scenario, mendery, visit, editor
):
    scenario.conflict()
    mendery.up()
    page = visit(editor)
    page.set_viewport_size(LAPTOP)
    assert page.locator(".row").first.bounding_box()["y"] < LAPTOP["height"] / 3

    page.locator(".row-link").first.click()
    expect(page.get_by_label("URL path", exact=True)).to_be_in_viewport(ratio=1)
    assert page.locator(".strip").bounding_box()["height"] < 30


def test_filters_apply_as_they_change_and_ticks_survive_paging(scenario, visit, editor):
    scenario.run(*(town(key, f"Town {key}", "") for key in range(55)), town(60, "Rye", ""))
    page = visit(editor)
    page.get_by_role("searchbox", name="Search").press_sequentially("rye", delay=300)
    expect(page.locator(".row-link")).to_have_count(1)
    expect(page.get_by_role("searchbox", name="Search")).to_be_focused()
    page.goto("/?q=town")

    page.get_by_role("checkbox").first.check()
    page.get_by_role("link", name="Next page").click()
    page.get_by_role("checkbox").first.check()
    expect(
        page.get_by_role("button", name="Act on the 2 selected (1 not on this page)")
    ).to_be_visible()
    page.get_by_role("button", name="Open in a grid").click()
    expect(page.get_by_role("heading", name="Fix 2 jobs in a grid")).to_be_visible()


def test_a_long_text_is_written_beside_its_page_with_the_cursor_at_the_fault(
    scenario, visit, editor
):
    scenario.apply(**AS_GIVEN)
    body = "A line of text.\n\n" * 60 + "{{ oops }}\n\nThe end."
    page = visit(editor, scenario.run(article(1, path="/one/", body=body)).get_absolute_url())
    text, reader = page.get_by_role("textbox", name="Text"), page.locator("#reader")
    expect(text).to_be_focused()
    assert text.bounding_box()["y"] == reader.bounding_box()["y"]

    page.get_by_role("button", name="Heading").click()
    page.keyboard.press("Shift+Home")
    page.keyboard.press("Control+b")
    page.keyboard.type("Mended")
    page.keyboard.press("End")
    image = {"name": "sea.png", "mimeType": "image/png", "buffer": b"\x89PNG\r\n\x1a\n"}
    page.locator(".toolbar [type=file]").set_input_files(image)
    expect(page.get_by_text("Now describe the image")).to_be_visible()
    page.keyboard.type("The sea")

    shown = reader.frame_locator("iframe")
    expect(shown.locator("strong")).to_have_text("Mended")
    expect(shown.get_by_alt_text("The sea")).to_have_count(1)
    expect(page.locator("#check")).to_contain_text("The checks pass")
