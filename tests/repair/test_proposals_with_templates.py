"""A field that a proposal lacks is an editor's to fill in. A broken template is an engineer's."""

import pytest

from jobs.models import Job, State
from repair.actions.accept import accept
from repair.actions.propose import propose
from repair.actions.repair import repair
from repair.forms.repair import RepairForm
from repair.views.common import plan_of
from tests.support.scenario import town

TEMPLATES = {
    "path": "/{{ county | slug }}/{{ title | slug }}/",
    "body": "On the {{ river }}, with {{ people }} people.{% if port %} A port.{% endif %}",
}


@pytest.fixture
def sent(scenario, editor, lead):
    def send(*rows, **definition):
        pipeline = scenario.apply(**{"required": [], "templates": TEMPLATES} | definition)
        scenario.run(*rows)
        job = propose(editor, pipeline, title="Deal", terms={}, key="new")
        repair(editor, accept(lead, job, reason="Yes."), reason="Go.")
        scenario.run()
        return Job.objects.get(pk=job.pk)

    return send


@pytest.mark.parametrize("rows", [[], [town(1, title="A", county="K", river="Dour", people="9")]])
def test_an_editor_is_asked_for_each_field_and_the_page_goes_live(scenario, sent, editor, rows):
    job = sent(*rows, fields={"people": {"label": "Population"}})
    assert (job.state, job.code) == (State.NEEDS_MANUAL_REPAIR, "missing_field")
    at_fault = RepairForm(plan_of(job.pk)).rows_at_fault()
    assert [row.input.label for row in at_fault] == ["River", "Population"]

    repair(editor, job, values={"river": "Stour", "people": "30,000"}, reason="Known.")
    scenario.run()
    assert scenario.job("new").failure.cause == ("assign_url", "missing_field", "county")

    repair(editor, job, values={"county": "Kent"}, reason="Known.")
    scenario.run()
    assert "On the Stour, with 30,000 people." in scenario.html("/kent/deal/")


@pytest.mark.parametrize(
    ("body", "rows"),
    [
        ("{{ river }} {{ nmae }}", []),
        ("{{ shire }}", [town(1)]),
        ("{{ author.name }}", []),
        ("{{ title.text }}", []),
        ("{{ _secret }}", []),
        ("{% for i in (1..999999999) %}x{% endfor %}", []),
    ],
)
def test_a_broken_template_still_goes_to_an_engineer(sent, body, rows):
    job = sent(*rows, required=["name"], templates={"body": body})

    assert (job.state, job.code) == (State.FAILED_PERMANENT, "template_error")


def test_a_declared_field_is_real_though_no_import_had_it(sent):
    job = sent(town(1), fields={"shire": {}}, templates={"body": "{{ shire }}"})

    assert job.failure.cause == ("draft", "missing_field", "shire")
