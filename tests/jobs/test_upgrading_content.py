"""Pages and pipelines as release 0.1 left them, made by turning off what it did not have."""

import pytest
from markdown_it import MarkdownIt

from jobs.models import Job, Page, Pipeline, State
from repair.actions import save_pipeline
from repair.actions.edit_pipeline import Edit, edit_pipeline
from repair.batches.steer import start_batch
from tests.support.batches import counts, previewed
from tests.support.scenario import AS_GIVEN, article

FRAME = '<iframe src="https://v.example/1"></iframe>'
ROWS = [
    article(1, title="Salt &amp; pepper", path="/salt/"),
    article(2, body="Rye.[^1]\n\n[^1]: Measured over two summers.", path="/rye/"),
    article(3, path="/plain/"),
]


@pytest.fixture
def released(scenario, monkeypatch):
    with monkeypatch.context() as then:
        then.setattr(save_pipeline, "_to_store", lambda _, d, *__: d.model_dump(exclude_unset=True))
        then.setattr("jobs.intake.importer.decoded_fields", lambda fields, _: dict(fields))
        then.setattr("jobs.content.markdown.to_html", lambda text, *_: MarkdownIt().render(text))
        scenario.apply(**AS_GIVEN)
        scenario.run(*ROWS)
    Page.objects.update(is_decoded=None)


def test_an_unchanged_file_and_pipeline_are_unchanged(scenario, released):
    version = Pipeline.objects.get().current_id

    assert (scenario.add(*ROWS).unchanged, scenario.apply(**AS_GIVEN).current_id) == (3, version)
    scenario.run()
    assert (Job.objects.count(), "[^1]" in scenario.html("/rye/")) == (3, True)


def test_markup_only_warns_until_a_lead_turns_the_stops_on(scenario, released, lead):
    job = scenario.run(article(4, body=f"Watch.\n\n{FRAME}"))
    assert job.state == State.COMPLETED
    assert "a frame (<iframe>)" in job.attempts.get(step="preflight").warnings[0]

    edit_pipeline(lead, job.pipeline, Edit(markup={"stops": True}), reason="We are ready.")
    scenario.apply(**AS_GIVEN)
    assert scenario.run(article(5, body=f"Look.\n\n{FRAME}")).code == "unsupported_markup"


def test_a_roll_out_shows_the_new_rendering_and_then_publishes_it(scenario, released, lead):
    batch = previewed(lead, "roll_out", {"list": "pages"})
    changed = {i.job.page.key: [c["field"] for c in i.changes or []] for i in batch.items.all()}
    assert changed == {"1": ["title"], "2": ["description", "as_published"], "3": []}

    start_batch(lead, batch)
    scenario.run()
    assert counts(batch) == {"succeeded": 2, "skipped": 1}
    assert "<title>Salt &amp; pepper</title>" in scenario.html("/salt/")
    assert ("[^1]" in scenario.html("/rye/"), scenario.add(*ROWS).unchanged) == (False, 3)
