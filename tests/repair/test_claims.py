import pytest

from jobs.errors import Refusal
from jobs.models import Job
from repair.actions.abandon import abandon
from repair.actions.claim import claim
from repair.actions.claim_next import claim_next
from repair.actions.release import release
from repair.actions.repair import repair
from tests.support.scenario import town
from tests.support.threads import at_once


@pytest.mark.parametrize(
    "action",
    [
        claim,
        release,
        lambda actor, job: repair(actor, job, reason="Mine."),
        lambda actor, job: abandon(actor, job, reason="Mine."),
    ],
)
def test_a_claim_keeps_colleagues_out_and_says_who_has_it(scenario, editor, colleague, action):
    job = claim(editor, scenario.conflict())

    with pytest.raises(Refusal, match="editor has claimed this job"):
        action(colleague, job)


def test_a_lead_can_release_anyones_claim(scenario, editor, lead):
    job = release(lead, claim(editor, scenario.conflict()))

    assert job.claimed_by is None
    assert job.events.latest("id").changes == [
        {"field": "claimed_by", "old": "editor", "new": None}
    ]


def test_a_claim_lasts_until_the_job_closes(scenario, editor):
    job = claim(editor, scenario.conflict())
    repair(editor, job, reason="Unchanged.")
    scenario.run()
    assert scenario.job(2).claimed_by == editor.user

    repair(editor, job, values={"path": "/new/"}, reason="Fix.")
    scenario.run()
    assert scenario.job(2).claimed_by is None


def test_next_job_is_the_most_urgent_one_that_nobody_has(scenario, editor, colleague):
    scenario.run(*(town(n, region="") for n in (1, 2, 3)))
    Job.objects.filter(page__key__in=["2", "3"]).update(priority=4)
    claim(colleague, scenario.job(2))

    assert claim_next(editor) == scenario.job(3)


def test_two_people_who_ask_at_once_get_different_jobs(committed, scenario, editor, colleague):
    scenario.run(town(1, region=""), town(2, region=""))
    jobs = at_once(lambda: claim_next(editor), lambda: claim_next(colleague))

    assert {job.page.key for job in jobs} == {"1", "2"}
