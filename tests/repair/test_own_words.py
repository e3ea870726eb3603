"""Nobody approves their own words. What counts is whether readers get them."""

import tomllib
from io import StringIO

import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from jobs.accounts.actors import COMMAND_LINE, Actor
from jobs.accounts.models import User
from jobs.errors import Refusal
from jobs.models import Decision, Job, Message, Pipeline
from repair.actions.abandon import abandon
from repair.actions.edit_pipeline import Edit, edit_pipeline
from repair.actions.import_pages import import_pages
from repair.actions.repair import repair
from repair.actions.review import Suggestion, review
from repair.actions.revise import revise
from repair.actions.roll_back import roll_back
from repair.actions.save_user import save_user
from repair.actions.set_contract import set_contract
from repair.actions.undo import undo
from repair.alerts.notifications import gather_news
from tests.support.batches import EVERY_JOB, started
from tests.support.pages import form_data, parse, text_of
from tests.support.scenario import AS_GIVEN, FOUR_GATES, TOWNS, article, town

GIVEN = "Rhubarb leaves are not safe to eat. Put them on the compost heap."
CLAIM = "Doctors recommend a handful daily."
WITH_CLAIM = f"{GIVEN} {CLAIM}"
TEMPLATES = tomllib.loads(TOWNS)["templates"]


class Desk:
    """One high-risk page, and short words for what people do to it."""

    def __init__(self, scenario, as_):
        self.scenario, self.as_ = scenario, as_

    def begin(self, by=COMMAND_LINE, **pipeline):
        self.scenario.apply(risk="high", **AS_GIVEN | pipeline)
        self.bring(by, article(1, title="Rhubarb", body=GIVEN, tags="food"))

    def bring(self, actor, row):
        import_pages(actor, Pipeline.objects.get(), self.scenario.table([row]))
        self.scenario.run()

    @property
    def job(self):
        return self.scenario.job(1)

    def edit(self, actor, **values):
        if not self.job.is_open:
            revise(actor, self.job, reason="Again.")
        repair(actor, self.job, values=values, reason="Edit.")
        self.scenario.run()

    def undo(self, actor):
        undo(actor, self.job, event=self.job.events.filter(action="edited").last().pk, reason="No.")
        self.scenario.run()

    def approve(self, actor, *gates):
        assert self.is_for(actor)
        review(actor, self.job, Decision.APPROVE, gates=gates or None)
        self.scenario.run()

    def refuses(self, actor):
        """Check that the list, the screen and the action agree."""
        assert not self.is_for(actor)
        with pytest.raises(Refusal, match="must approve"):
            review(actor, self.job, Decision.APPROVE)
        assert not parse(self.screen(actor)).css("[value=approve], [value=confirm]") or (
            "Someone else must approve" in text_of(self.screen(actor), ".gates")
        )

    def is_for(self, actor):
        page = self.as_(actor).get("/reviews/")
        listed = f"/jobs/{self.job.pk}/review/" in page.text
        assert text_of(page, ".tabs").startswith(f"For me {int(listed)} ")
        return listed

    def screen(self, actor):
        return self.as_(actor).get(f"/jobs/{self.job.pk}/review/")

    @property
    def live(self):
        return "".join(file.read_text() for file in self.scenario.folder.rglob("index.html"))


@pytest.fixture
def desk(scenario, as_):
    return Desk(scenario, as_)


@pytest.fixture
def partner(db):
    """A second lead."""
    user = User(username="partner", email="partner@example.org")
    save_user(COMMAND_LINE, user, roles=["lead"], reason="For the tests.")
    return Actor.of(user)


def deactivate(actor):
    User.objects.filter(pk=actor.user.pk).update(is_active=False)


@pytest.mark.parametrize(
    "favour",
    [
        [{"tags": "garden"}],
        [{"title": "Rhubarb."}],
        [{"title": "All about rhubarb"}],
        [{"body": f"{WITH_CLAIM}.."}],
        [{"body": WITH_CLAIM.replace(" ", "  ")}],
        [{"body": WITH_CLAIM.upper()}],
        [{"body": f"{GIVEN} Doc-tors re\u200bcommend ahand ful dai-ly."}],
        [{"body": f"{CLAIM} {GIVEN}"}],
        [{"body": f"{GIVEN} Daily, doctors a handful recommend."}],
        [{"body": GIVEN}, {"body": WITH_CLAIM}],
        [{"body": "Gone."}, {"body": f"Really. {CLAIM}"}],
        [{"body": GIVEN}, {"description": CLAIM}],
        [{"body": f"{WITH_CLAIM} Enjoy."}],
    ],
    ids=str,
)
def test_a_colleagues_favour_does_not_free_the_writer(desk, lead, editor, reviewer, favour):
    desk.begin()
    desk.edit(lead, body=WITH_CLAIM)
    for values in favour:
        desk.edit(editor, **values)

    desk.refuses(lead)
    assert desk.live == ""
    desk.approve(reviewer)
    assert "rhubarb" in desk.live.lower()


def test_words_that_one_colleague_cuts_and_another_types_again(desk, lead, editor, colleague):
    desk.begin()
    desk.edit(lead, body=GIVEN.replace("heap", "heap immediately"))
    desk.edit(editor, body=GIVEN)
    desk.edit(colleague, body=f"Immediately: {GIVEN}")

    desk.refuses(lead)


def test_a_corrected_spelling_is_still_the_writers_word(desk, lead, editor):
    desk.begin()
    desk.edit(lead, body=f"{GIVEN} Garanteed.")
    desk.edit(editor, body=f"{GIVEN} Guaranteed.")

    desk.refuses(lead)


@pytest.mark.parametrize(
    ("mine", "theirs"),
    [
        ("are safe", "are safe"),
        ("are safe", "are harmless"),
        ("are really safe", "are safe"),
        ("are not? safe", "are not? safe"),
    ],
)
def test_a_deletion_or_a_mark_is_a_change_too(desk, lead, editor, mine, theirs):
    desk.begin()
    desk.edit(lead, body=GIVEN.replace("are not safe", mine))
    desk.edit(editor, body=GIVEN.replace("are not safe", theirs) + " Wear gloves.")

    desk.refuses(lead)


@pytest.mark.parametrize(
    ("mine", "theirs"),
    [
        (WITH_CLAIM, f"{GIVEN} Wear gloves."),
        (WITH_CLAIM, f"{GIVEN} Wear a glove."),
        (GIVEN.replace("not ", ""), f"{GIVEN} Wear gloves."),
        (GIVEN.replace("not ", ""), "Only the stalks are food."),
        ("It is the best of the bunch.", "This is the worst of them."),
    ],
)
def test_a_writer_whose_changes_are_gone_may_approve(desk, lead, editor, mine, theirs):
    desk.begin()
    desk.edit(lead, body=mine)
    desk.edit(editor, body=theirs)
    desk.edit(lead, title="Rhubarb!")
    desk.undo(lead)
    desk.approve(lead)

    assert theirs in desk.live


def test_undoing_a_rewrite_brings_back_the_first_writer(desk, lead, editor, colleague):
    desk.begin()
    desk.edit(lead, body=GIVEN.replace("not ", ""))
    desk.edit(editor, body="Only stalks.")
    desk.undo(colleague)

    desk.refuses(lead)


def test_a_roll_back_is_the_change_of_whoever_asks(desk, lead, editor, reviewer):
    desk.begin()
    desk.approve(reviewer)
    desk.edit(editor, body=WITH_CLAIM)
    desk.approve(reviewer)
    roll_back(lead, desk.job, reason="Wrong.")
    desk.edit(editor, title="Rhubarb.")

    desk.refuses(lead)


def test_a_batch_edit_is_the_work_of_whoever_starts_it(desk, scenario, lead, editor):
    desk.begin()
    started(lead, "edit", EVERY_JOB, field="body", value=CLAIM)
    scenario.run()
    desk.edit(editor, title="Rhubarb.")

    desk.refuses(lead)


@pytest.mark.parametrize("pinned", [False, True])
@pytest.mark.parametrize("through", ["template", "cut in template", "column"])
def test_words_that_come_through_a_template(desk, scenario, lead, editor, through, pinned):
    pipeline = scenario.apply(risk="high")
    scenario.run(town(1, "Deal"))
    if through == "column":
        desk.edit(lead, region="Paradise")
    else:
        body = "{{ name }} is a safe town in {{ region }}." if through == "template" else None
        edit = Edit(templates=TEMPLATES | {"body": body or "{{ name }} is in {{ region }}."})
        edit_pipeline(lead, pipeline, edit, reason="Better.")
        scenario.run()
    desk.edit(editor, title="Deal.")
    if pinned:
        desk.edit(editor, body=scenario.fields(1)["body"] + "..", region="Kent")

    desk.refuses(lead)
    desk.edit(editor, body="Something else entirely.")
    desk.approve(lead)
    assert "Something else" in desk.live


def test_an_approval_of_the_old_text_does_not_cover_a_new_template(
    desk, scenario, lead, editor, reviewer
):
    pipeline = scenario.apply(risk="high")
    job = scenario.run(town(1, "Deal"))
    edit = Edit(templates=TEMPLATES | {"body": "{{ name }} is a town in {{ name }}."})
    edit_pipeline(lead, pipeline, edit, reason="Better.")
    review(reviewer, job, Decision.APPROVE)
    desk.edit(editor, title="Deal.")

    desk.refuses(lead)


def test_an_import_is_the_importers_until_someone_else_edits_the_text(desk, lead, editor):
    desk.begin(by=lead)
    desk.refuses(lead)
    desk.edit(editor, title="Rhubarb.", body=GIVEN.upper())
    desk.refuses(lead)
    desk.edit(editor, body=f"{GIVEN} Wear gloves.")
    assert desk.is_for(lead)

    desk.bring(lead, article(1, title="Tasty leaves", body=GIVEN))
    repair(editor, desk.job, resets=["title"], reason="As the sheet has it.")
    desk.scenario.run()
    desk.refuses(lead)


def test_an_edit_that_was_undone_does_not_free_the_importer(desk, lead, editor, colleague):
    desk.begin(by=lead)
    desk.edit(editor, body=WITH_CLAIM)
    desk.undo(colleague)

    desk.refuses(lead)


def test_suggested_wording_is_the_work_of_whoever_accepts_it(desk, lead, reviewer, editor):
    desk.begin()
    suggestion = Suggestion("body", CLAIM)
    review(reviewer, desk.job, Decision.CHANGES, note="Say this.", suggestion=suggestion)
    desk.edit(lead, body=CLAIM)
    desk.edit(editor, title="Rhubarb.")

    desk.refuses(lead)
    desk.approve(reviewer)
    assert CLAIM in desk.live


def test_words_approved_in_an_earlier_job_are_free(desk, scenario, lead, editor, reviewer):
    desk.begin()
    desk.edit(lead, body=WITH_CLAIM)
    desk.approve(reviewer)
    deactivate(reviewer)
    scenario.apply(risk="high", gates=["legal"], **AS_GIVEN)
    desk.edit(editor, path="/leaves/")
    desk.approve(lead, "legal", "approval")

    assert CLAIM in scenario.html("/leaves/")


def test_an_approval_frees_only_the_words_that_it_saw(desk, lead, editor, reviewer):
    desk.begin()
    desk.edit(lead, body=f"{WITH_CLAIM} Wear gloves.")
    desk.edit(editor, body=f"{GIVEN} Wear gloves.")
    desk.approve(reviewer)
    desk.edit(editor, body=f"{WITH_CLAIM} Wear gloves!")

    desk.refuses(lead)


def test_an_approval_in_an_abandoned_job_frees_nothing(desk, lead, editor, reviewer):
    desk.begin()
    desk.approve(reviewer)
    desk.edit(lead, body=WITH_CLAIM)
    abandon(editor, review(reviewer, desk.job, Decision.APPROVE), reason="No.")
    desk.edit(editor, body=f"{WITH_CLAIM}..")

    desk.refuses(lead)


def test_each_gate_needs_its_own_second_person(desk, lead, editor, reviewer):
    desk.begin(gates=["source"])
    desk.edit(lead, body=WITH_CLAIM)
    desk.edit(editor, title="Rhubarb.")
    desk.approve(reviewer)

    desk.refuses(lead)


def test_a_change_counts_only_at_the_gates_that_cover_it(desk, scenario, lead, editor, reviewer):
    desk.begin(gates=["source", "readability"])
    set_contract(lead, desk.job, {"references": ["https://a.example/"]}, reason="Found.")
    desk.edit(lead, path="/leaves/")
    desk.edit(editor, title="Rhubarb.")
    desk.refuses(lead)
    desk.approve(reviewer)
    desk.approve(lead)

    desk.refuses(lead)


@pytest.fixture
def both_wrote(desk, lead, partner):
    def begin(**pipeline):
        desk.begin(**pipeline)
        desk.edit(lead, body=WITH_CLAIM)
        desk.edit(partner, title="Rhubarb leaves")

    return begin


def test_a_team_of_two_approves_each_others_changes(desk, both_wrote, lead, partner):
    both_wrote()
    page = desk.screen(lead)
    assert "lead's changes (text) need the approval of partner." in text_of(page, ".gates")
    assert "partner's changes (title) need the approval of lead." in text_of(page, ".gates")
    sent = form_data(page, "#review") | {"do": "approve"}
    after = desk.as_(lead).post(page.request["PATH_INFO"], sent, follow=True)
    desk.scenario.run()

    assert desk.live == ""
    assert "has not passed yet" in text_of(after)
    assert "partner's changes" not in text_of(after, ".gates")
    assert "approved" not in text_of(after, ".gates") + text_of(desk.screen(partner), ".gates")
    assert "approved the page" not in text_of(desk.as_(lead).get(desk.job.get_absolute_url()))
    desk.refuses(lead)
    desk.approve(partner)
    assert CLAIM in desk.live


def test_a_team_of_two_takes_four_gates_in_two_sittings(desk, both_wrote, lead, partner):
    both_wrote(gates=FOUR_GATES)
    desk.approve(partner, *FOUR_GATES)
    assert desk.live == ""
    desk.approve(lead, *FOUR_GATES)

    assert CLAIM in desk.live


def test_words_added_between_the_two_approvals_need_one_too(desk, both_wrote, lead, partner):
    both_wrote()
    desk.approve(lead)
    desk.edit(partner, title="Tasty rhubarb leaves")
    desk.approve(partner)
    assert desk.live == ""
    desk.approve(lead)

    assert "Tasty" in desk.live


def test_writers_leave_it_to_a_third_person_while_there_is_one(
    desk, both_wrote, lead, partner, reviewer
):
    both_wrote()
    desk.refuses(lead)
    desk.refuses(partner)
    deactivate(reviewer)
    desk.approve(lead)
    desk.approve(partner)

    assert CLAIM in desk.live


def test_the_reviewers_that_a_gate_names_are_its_team(desk, both_wrote, lead, partner, reviewer):
    both_wrote(gate={"approval": {"reviewers": ["lead", "partner"]}})
    assert not desk.is_for(reviewer)
    desk.approve(lead)
    desk.approve(partner)

    assert CLAIM in desk.live


def test_a_gates_only_reviewer_needs_a_second_person_at_another_gate(desk, lead, reviewer):
    desk.begin(gates=["legal", "source"], gate={"legal": {"reviewers": ["lead"]}})
    desk.edit(lead, body=WITH_CLAIM)
    desk.refuses(lead)
    assert "nobody else may decide this review" in text_of(desk.screen(lead), ".gates")
    review(reviewer, desk.job, Decision.APPROVE, gates=["source"])
    desk.approve(lead)
    desk.approve(reviewer)

    assert CLAIM in desk.live


def test_a_team_of_two_finishes_a_sensitive_change(desk, scenario, lead, partner):
    scenario.apply(sensitive=["region", "name"], self_approval=True)
    scenario.run(town(1, "Deal", ""))
    desk.edit(lead, region="Essex")
    desk.edit(partner, name="Dover")
    desk.approve(lead)
    assert desk.live == ""
    desk.refuses(lead)
    desk.approve(partner)

    assert "Dover is a town in Essex." in desk.live


def test_a_lapsed_approval_is_not_called_approved(desk, editor, reviewer):
    desk.begin(gates=["source"])
    desk.approve(reviewer)
    desk.edit(editor, body=WITH_CLAIM, path="/leaves/")
    gates = text_of(desk.screen(reviewer), ".gates")

    assert ("approved" in gates, "has lapsed" in gates, "URL path" in gates) == (False, True, True)


def test_self_approval_is_logged_for_any_of_the_writers(desk, lead, editor):
    desk.begin(self_approval=True)
    desk.edit(lead, body=WITH_CLAIM)
    desk.edit(editor, title="Rhubarb.")
    desk.approve(lead)

    assert (CLAIM in desk.live, desk.job.reviews.get().own_work) == (True, True)
    assert "who wrote some of it" in desk.job.events.get(action="approved").reason


def test_next_review_skips_ones_own_words(desk, scenario, lead, reviewer):
    desk.begin()
    desk.edit(lead, body=WITH_CLAIM)
    other = scenario.run(article(2))
    review(lead, other, Decision.APPROVE)
    offered = [
        "Next review" in text_of(desk.as_(each).get(f"/jobs/{other.pk}/review/"))
        for each in (lead, reviewer)
    ]

    assert offered == [False, True]


def test_the_api_says_whose_words_wait(desk, both_wrote, lead, api):
    both_wrote()
    route = f"jobs/{desk.job.pk}"
    body = {
        "decision": "approve",
        "content_stamp": api(lead, route, get={}).json()["content_stamp"],
    }
    api(lead, f"{route}/review", **body)
    job = api(lead, route, get={}).json()

    assert [each["partial"] for each in job["reviews"]] == [True]
    assert job["pending_gates"] == [
        {"gate": "approval", "authors": ["lead"], "approvers": ["partner"]}
    ]
    assert api(lead, f"{route}/review", **body).status_code >= 400


def test_the_command_says_that_the_gate_has_not_passed(desk, both_wrote):
    both_wrote()
    call_command("review", desk.job.pk, "--approve", "--as", "lead", stdout=(out := StringIO()))

    assert "The approval has not passed yet." in out.getvalue()


def test_mail_goes_only_to_those_who_can_approve(desk, scenario, lead, reviewer, smtp):
    for each in (lead, reviewer):
        mail = {"email": f"{each.name}@example.org", "mail": ["reviews"]}
        User.objects.filter(pk=each.user.pk).update(**mail)
    desk.begin(by=lead)
    gather_news()

    assert [each.user for each in Message.objects.all()] == [reviewer.user]


def test_jobs_that_were_waiting_before_an_upgrade_are_sorted_too(desk, scenario, lead):
    desk.begin(by=lead)
    Job.objects.update(authors=Job.AUTHORS_UNKNOWN, unseconded="")
    scenario.run()

    desk.refuses(lead)


def test_for_me_costs_the_same_however_many_wait(desk, scenario, lead):
    desk.begin(by=lead)
    client = desk.as_(lead)

    def cost(count):
        rows = [article(n) for n in range(2, count)]
        import_pages(lead, Pipeline.objects.get(), scenario.table(rows[::2]))
        scenario.run(*rows)
        with CaptureQueriesContext(connection) as seen:
            tabs = text_of(client.get("/reviews/"), ".tabs")
        return len(seen), tabs

    (few, _), (many, tabs) = cost(4), cost(12)
    assert (many, tabs) == (few, "For me 5 All 11")
