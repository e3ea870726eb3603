from datetime import timedelta

import pytest
import time_machine

from jobs.models import Attempt, Blob, Event, Failure, Job, State
from jobs.models.blob import DROPPED, pack, unpack
from repair.actions import prune as pruning
from repair.actions.prune import prune
from repair.actions.roll_back import roll_back
from repair.exports.as_json import job_detail
from tests.support.scenario import AS_GIVEN, article, town, with_step

pytestmark = pytest.mark.usefixtures("watching")

WHY = {"reason": "The disk is filling."}


def long(word):
    return " ".join([word] * 200)


@pytest.fixture
def history(scenario, script):
    """A page that was published twice long ago, the first time after a crash and a bad draft."""
    scenario.apply(steps=with_step("scripted"))
    with time_machine.travel(timedelta(days=-100)):
        script += [ValueError(long("traceback")), lambda context: {"extra": long("replaced")}]
        scenario.add(town(1, "Deal", long("first")))
        scenario.run_out_the_retries()
        script.append(lambda context: {"extra": long("current")})
        scenario.run(town(1, "Rye", long("second")))
        script += [ValueError(long("open"))] * 3
        scenario.add(town(2, region=long("stuck")))
        scenario.run_out_the_retries()


def kept():
    words = ("traceback", "replaced", "current", "first", "second", "open", "stuck")
    return {
        word for word in words if Blob.objects.filter(content__contains=f"{word} {word}").exists()
    }


def test_only_what_nothing_needs_is_dropped(scenario, history, engineer, editor, as_):
    rows = [model.objects.count() for model in (Attempt, Failure, Event)]
    stuck, fields, everything = job_detail(scenario.job(2)), scenario.fields(1), kept()
    assert prune(engineer, days=101, **WHY).values == 0
    expected = prune(engineer, days=99, dry_run=True, **WHY)
    assert kept() == everything

    assert prune(engineer, days=99, **WHY) == expected

    assert everything - kept() == {"traceback", "replaced"}
    assert [model.objects.count() for model in (Attempt, Failure, Event)] == [
        *rows[:2],
        rows[2] + 2,
    ]
    assert (job_detail(scenario.job(2)), scenario.fields(1)) == (stuck, fields)
    assert DROPPED in as_(editor).get(Job.objects.earliest("id").get_absolute_url()).text
    roll_back(editor, scenario.job(1), **WHY)
    scenario.run()
    assert (scenario.job(1).state, "first first" in scenario.html("/deal/")) == (
        State.COMPLETED,
        True,
    )


def test_a_value_that_is_used_again_meanwhile_is_kept(history, engineer, monkeypatch):
    used = []
    monkeypatch.setattr(
        pruning, "_wait_for_older_transactions", lambda: used.extend(pack({"a": long("replaced")}))
    )

    prune(engineer, days=99, **WHY)

    assert unpack(*used) == [{"a": long("replaced")}]
    assert "traceback" not in kept()


def test_a_pages_text_is_stored_once_however_many_steps_read_it(scenario):
    scenario.apply(**AS_GIVEN)
    scenario.run(article(1, body=long("once")))

    assert Blob.objects.filter(content__startswith=f'"{long("once")}').count() == 1
    assert all(len(str(each.input) + str(each.output)) < 1000 for each in Attempt.objects.all())
