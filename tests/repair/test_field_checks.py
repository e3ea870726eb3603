import pytest

from jobs.errors import Refusal
from jobs.models import State
from repair.actions.repair import repair
from tests.support.pages import form_data, parse
from tests.support.scenario import town

FIELDS = {
    "price": {"type": "number", "min": 1, "max": 99.5},
    "opens": {"type": "date", "min": "2020-01-01"},
    "site": {"type": "url"},
    "size": {"choices": ["Small", "Large"]},
    "code": {"pattern": r"[A-Z]{2}\d", "help": "Two capitals and a digit."},
}
SOUND = {"price": "7", "opens": "2027-03-31", "site": "/a/", "size": "Small", "code": "CT1"}
FAULTS = [
    ("price", "banana", "not a number"),
    ("price", "0.5", "may not be less than 1"),
    ("price", "100", "may not be more than 99.5"),
    ("opens", "soon", "not a date"),
    ("opens", "2019-12-31", "may not be before 2020-01-01"),
    ("site", "javascript:go()", "not an address"),
    ("size", "small", "not one of its choices: Small, Large"),
    ("code", "CT12", "Two capitals and a digit."),
]
WHY = {"reason": "Because."}


@pytest.fixture
def stuck(scenario):
    scenario.apply(fields=FIELDS)
    return scenario.run(town(1, region="", **SOUND))


@pytest.mark.parametrize(("name", "value", "message"), FAULTS)
def test_a_value_is_checked_whether_it_is_imported_or_typed(
    scenario, stuck, editor, name, value, message
):
    failure = scenario.run(town(2, **SOUND | {name: value})).failure
    assert (failure.code, failure.fields) == ("invalid_field", [name])
    assert message in failure.message

    with pytest.raises(Refusal, match=message):
        repair(editor, stuck, values={name: value}, **WHY)


def test_an_empty_value_is_for_required_to_judge(scenario, stuck):
    assert scenario.run(town(2, **dict.fromkeys(SOUND, ""))).state == State.COMPLETED


def test_what_is_typed_is_spelt_as_an_import_would(scenario, stuck, editor):
    repair(editor, stuck, values={"price": "7,5", "opens": "3 April 2027"}, **WHY)
    assert [scenario.fields(1)[name] for name in ("price", "opens")] == ["7.5", "2027-04-03"]

    with pytest.raises(Refusal, match="could be 3 April 2027 or 4 March 2027"):
        repair(editor, stuck, values={"opens": "03/04/2027"}, **WHY)


def test_a_pattern_that_never_ends_stops_only_its_job(scenario, monkeypatch):
    monkeypatch.setattr("jobs.content.field_checks.SECONDS_FOR_A_PATTERN", 0.01)
    scenario.apply(fields={"code": {"pattern": "(a|aa)+"}})

    assert scenario.run(town(1, code="a" * 80 + "!")).code == "invalid_field"


@pytest.mark.parametrize(
    "field",
    [
        {"min": 1},
        {"type": "date", "max": 3},
        {"type": "number", "min": 2, "max": 1},
        {"pattern": "("},
    ],
)
def test_a_check_that_makes_no_sense_is_refused(scenario, field):
    with pytest.raises(Refusal, match=r"fields\.price"):
        scenario.apply(fields={"price": field})


def test_the_form_has_the_right_inputs_and_hides_no_bad_value(scenario, stuck, editor, as_):
    sound = parse(as_(editor).get(stuck.get_absolute_url()))
    assert sound.css("[name=f-opens][type=date], [name=f-price][inputmode=decimal]")[1:]
    assert [each.text() for each in sound.css("[name=f-size] option")] == ["Small", "", "Large"]

    bad = scenario.run(town(2, **SOUND | {"opens": "soon", "size": "Huge"}))
    screen = as_(editor).get(bad.get_absolute_url())
    assert parse(screen).css_first("[name=f-opens]").attrs["type"] == "text"
    assert form_data(screen, "#repair")["f-size"] == "Huge"


def test_a_lead_gives_a_field_its_check_in_the_console(scenario, lead, as_):
    scenario.apply(fields={"region": {"label": "County"}})
    client, address = as_(lead), "/pipelines/towns/"
    typed = {"check-choices-region": "Kent\r\nFife", "frames": "v.example", "do": "save"} | WHY
    client.post(address, form_data(client.get(address), "#pipeline") | typed)

    job = scenario.run(town(1, region="banana"))
    assert "“County” is “banana”, which is not one of its choices" in job.failure.message
    assert job.pipeline.definition["markup"] == {"stops": True, "frames": ["v.example"]}
