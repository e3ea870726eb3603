import pytest

from jobs.errors import NotAllowed, Refusal
from jobs.models import Job, State
from repair.actions.accept import accept
from repair.actions.block import block
from repair.actions.propose import propose
from repair.actions.repair import repair
from repair.actions.resume import resume
from repair.actions.unblock import unblock
from tests.support.pages import form_data, parse, text_of
from tests.support.scenario import town


@pytest.fixture
def articles(scenario):
    return scenario.apply(templates=None, required=["title", "body"])


@pytest.fixture
def proposal(articles, editor):
    return propose(editor, articles, title="Tides", terms={"goal": "Explain them."})


def test_a_person_takes_a_proposal_through_the_writing_stages(scenario, proposal, editor, lead):
    def write(rerun=None, **values):
        return repair(editor, proposal, values=values, rerun=rerun, reason="Written.").stage

    stages = [proposal.stage, accept(lead, proposal, reason="Yes.").stage]
    stages += [write(brief="Cover spring tides."), write(body="The moon does it.")]
    assert stages == ["proposed", "ready_for_research", "brief_drafted", "draft_ready"]

    resume(editor, proposal, reason="Ready.")
    scenario.run()
    assert "The moon does it." in scenario.html("/tides/")
    assert "spring tides" not in scenario.html("/tides/")
    assert Job.objects.get().run == 1


@pytest.mark.parametrize("action", [repair, resume])
def test_a_proposal_runs_only_once_a_lead_has_accepted_it(proposal, editor, action):
    with pytest.raises(NotAllowed):
        accept(editor, proposal, reason="Mine.")
    with pytest.raises(Refusal, match="A lead must accept it"):
        action(editor, proposal, reason="Go.")


@pytest.mark.parametrize("action", [repair, resume])
def test_a_blocked_job_moves_only_when_it_is_unblocked(scenario, editor, action):
    job = block(editor, scenario.run(town(1, region="")), reason="Waiting for the council.")
    with pytest.raises(Refusal, match="Unblock it"):
        action(editor, job, reason="Go.")
    assert scenario.run(town(1)).stage == "blocked"

    unblock(editor, job, reason="They answered.")
    assert scenario.run(town(1)).state == State.COMPLETED


def test_unblocking_a_proposal_does_not_accept_it(proposal, editor):
    job = unblock(editor, block(editor, proposal, reason="Wait."), reason="Go on.")

    assert (job.state, job.stage) == (State.PAUSED, "proposed")


def test_the_form_proposes_one_job_however_often_it_is_sent(articles, as_, reviewer):
    client = as_(reviewer)
    sent = form_data(client.get("/board/propose/"), "main form")
    sent |= {"title": "Tides", "pipeline": articles.pk, "risk": "high", "due": "2999-01-01"}

    assert [client.post("/board/propose/", sent).status_code for _ in range(2)] == [302, 422]
    job = Job.objects.get()
    assert (job.gates, job.terms) == (["approval"], {"risk": "high", "due": "2999-01-01"})


def test_the_board_has_the_stages_in_use_a_pipelines_own_too_with_exact_counts(
    scenario, as_, viewer
):
    scenario.apply(gates=["legal"])
    scenario.run(*map(town, range(6)))
    client = as_(viewer)
    board = client.get("/board/")

    assert len(parse(board).css(".column")) == 1
    assert text_of(board, "[data-stage=needs_legal_review] h3") == "Needs legal review 6"
    see_all = parse(board).css_first(".column > a").attrs["href"]
    assert len(parse(client.get(see_all)).css(".row")) == 6


def test_unblocking_is_no_decision_to_repeat_a_write(scenario, cms, editor):
    scenario.use_webhook(cms, idempotent=False)
    cms.faults, cms.tells_status = ["lose reply"], False
    unblock(editor, block(editor, scenario.run(town(1)), reason="Wait."), reason="Go on.")
    scenario.run()

    assert (scenario.job(1).state, len(cms.publish_requests)) == (State.PAUSED, 1)
