"""Images that are uploaded while writing, and titles that are shortened."""

from io import BytesIO

from jobs.planning.plan import Plan
from repair.actions.repair import repair
from repair.forms.suggestions import suggestions_for
from tests.support.scenario import town

PNG = b"\x89PNG\r\n\x1a\n pixels"
WHY = {"reason": "Because."}


def upload(client, job, data, name="Sea <front>.gif"):
    file = BytesIO(data)
    file.name = name
    return client.post(f"/jobs/{job.pk}/images/", {"file": file})


def test_an_uploaded_image_reaches_the_site_only_with_a_text_that_shows_it(scenario, as_, editor):
    job = scenario.run(town(1, "Deal", ""))
    upload(as_(editor), job, PNG + b"unused")
    reference = upload(as_(editor), job, PNG).json()["reference"]
    repair(editor, job, values={"region": "Kent", "body": f"Look: ![The sea]({reference})"}, **WHY)
    scenario.run()

    [file] = (scenario.folder / "uploads").iterdir()
    assert (file.read_bytes(), file.name[20:]) == (PNG, "-sea-front.png")
    assert f'src="https://atlas.example/uploads/{file.name}"' in scenario.html("/deal/")


def test_what_is_no_image_or_was_never_uploaded_is_refused(scenario, as_, editor, viewer):
    job = scenario.run(town(1, "Deal", ""))
    assert upload(as_(editor), job, b"<svg onload=alert(1)>", "a.png").status_code == 422
    assert upload(as_(editor), job, PNG + bytes(10_000_000)).status_code == 422
    assert upload(as_(viewer), job, PNG).status_code == 403

    body = f"Look: ![The sea](mendery-image/{'0' * 20}-sea.png)"
    repair(editor, job, values={"region": "Kent", "body": body}, **WHY)
    scenario.run()
    assert "No image was uploaded" in scenario.job(1).failure.message


def test_a_shortened_title_ends_on_a_whole_word_and_nothing_else(scenario):
    scenario.apply(limits={"title": {"max": 13}})
    [suggestion] = suggestions_for(Plan.load(scenario.run(town(1, "Upper Old Rye Harbour"))))

    assert suggestion.wording == "Upper Old Rye"
