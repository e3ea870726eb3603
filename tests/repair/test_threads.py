import pytest
from django.urls import reverse

from jobs.errors import Conflict, NotFound, Refusal
from jobs.models import Decision, State
from repair.actions.abandon import abandon
from repair.actions.accept_replacement import accept_replacement
from repair.actions.claim import claim
from repair.actions.pick_up import pick_up
from repair.actions.repair import repair
from repair.actions.reply import reply
from repair.actions.resolve_thread import reopen_thread, resolve_thread
from repair.actions.review import Comment, Suggestion, review
from repair.actions.start_thread import start_thread
from repair.actions.undo import undo
from repair.exports.as_json import job_detail
from tests.support.pages import form_data, parse, text_of
from tests.support.scenario import AS_GIVEN, article

BODY = (
    "Fees are low. See [the rate table](https://bank.example/rates) for **current prices** now.\n\n"
    "Fees are low. It is guaranteed to work.\n\n"
    "Ask us."
)
ACROSS = "rate table for current prices"
WHY = {"reason": "Because."}
HTMX = {"HTTP_HX_REQUEST": "true"}


@pytest.fixture
def job(scenario):
    scenario.apply(gates=["approval"], **AS_GIVEN)
    return scenario.run(article(1, body=BODY, path="/fees/"))


@pytest.fixture
def suggested(job, reviewer):
    """The id of a thread across a link and bold text, on a job that was sent back with it."""
    comment = Comment("Dated.", ACROSS, "fee table for today's prices")
    review(reviewer, job, Decision.CHANGES, comments=[comment])
    return job.threads.get().pk


def threads(scenario, *keys):
    return [tuple(each[key] for key in keys) for each in job_detail(scenario.job(1))["threads"]]


def edit(scenario, actor, old, new):
    body = scenario.fields(1)["body"].replace(old, new, 1)
    repair(actor, scenario.job(1), values={"body": body}, rerun=None, **WHY)


def test_comments_come_with_a_decision_and_accepted_ones_go_live_with_their_markup(
    scenario, job, reviewer, editor, api
):
    comments = [
        {"quote": ACROSS, "text": "Dated.", "replacement": "fee table for today's prices"},
        {"quote": "guaranteed to", "text": "No promises.", "replacement": "likely to"},
        {"quote": "Article 1", "text": "Dull."},
    ]
    stamp = job_detail(job)["content_stamp"]
    sent = api(
        reviewer,
        f"jobs/{job.pk}/review",
        decision="changes",
        content_stamp=stamp,
        comments=comments,
    ).json()
    assert [(each["field"], each["quote"]) for each in sent["threads"]] == [
        ("body", ACROSS),
        ("body", "guaranteed to"),
        ("title", "Article 1"),
    ]
    assert sent["failure"]["message"] == "reviewer asks for changes: See the 3 comments."

    for each in sent["threads"][:2]:
        api(editor, f"jobs/{job.pk}/accept-replacement", thread=each["id"])
    repair(editor, job, **WHY)
    scenario.approve_everything(1, reviewer)

    html = scenario.html("/fees/")
    assert "the fee table</a> for <strong>today's prices</strong> now." in html
    assert "It is likely to work." in html
    assert job.events.get(action="approved").detail["open_threads"] == 1


@pytest.mark.parametrize(
    ("comment", "message"),
    [
        (Comment("x", "Not there"), "Comment 2: “Not there” is not in the page"),
        (Comment("x", "Fees are low."), "stands 2 times"),
        (Comment("x", "Fees are low.", occurrence=3), "stands 2 times"),
        (Comment("", "Ask us"), "Give a comment"),
        (Comment("x"), "Choose the passage"),
        (Comment("x", "Ask us", "Ask  us"), "the same as the passage"),
        (Comment("x", field="titel"), "Did you mean “title”"),
    ],
)
def test_one_bad_comment_decides_nothing_and_is_named(job, reviewer, comment, message):
    with pytest.raises(Refusal, match=message):
        review(reviewer, job, Decision.CHANGES, comments=[Comment("Fine.", "Ask us"), comment])

    assert (job.threads.count(), job.reviews.count()) == (0, 0)


def test_a_replacement_cannot_come_with_an_approval_which_would_not_apply_it(job, reviewer):
    with pytest.raises(Refusal, match="goes with a request for changes"):
        review(reviewer, job, Decision.APPROVE, comments=[Comment("x", "Ask us", "Write")])


def test_of_two_equal_passages_only_the_chosen_one_is_replaced(scenario, job, reviewer, editor):
    start_thread(reviewer, job, quote="Fees are low.", occurrence=2, replacement="Fees vary.")
    edit(scenario, editor, "Fees", "A new start.\n\nFees")
    scenario.run()
    accept_replacement(editor, job, thread=job.threads.get().pk)

    expected = BODY.replace("Fees are low. It", "Fees vary. It")
    assert scenario.fields(1)["body"] == f"A new start.\n\n{expected}"


@pytest.mark.parametrize(
    ("old", "new", "passage", "now"),
    [
        ("Fees are low. See", "Read this first.\n\nSee", "same", ACROSS),
        ("**current prices**", "current *prices*", "same", ACROSS),
        ("current", "the latest", "changed", "rate table for the latest prices"),
        (BODY.partition("\n\n")[0], "", "gone", None),
    ],
)
def test_a_thread_follows_its_passage_or_says_that_it_has_gone(
    scenario, suggested, editor, old, new, passage, now
):
    edit(scenario, editor, old, new)

    assert threads(scenario, "quote", "passage", "now") == [(ACROSS, passage, now)]


def test_a_replacement_is_not_put_over_words_that_have_changed(scenario, job, suggested, editor):
    edit(scenario, editor, "current", "the latest")

    with pytest.raises(Refusal, match="no longer fits"):
        accept_replacement(editor, job, thread=suggested)


def test_accepting_twice_changes_the_text_once(scenario, job, reviewer, editor):
    start_thread(reviewer, job, quote="Ask us", replacement="Ask us today")
    accept_replacement(editor, job, thread=job.threads.get().pk)

    with pytest.raises(Refusal, match="editor has accepted that thread already"):
        accept_replacement(editor, job, thread=job.threads.get().pk)
    assert scenario.fields(1)["body"].endswith("\nAsk us today.")


def test_an_undone_acceptance_opens_its_thread_again(scenario, job, suggested, editor):
    accept_replacement(editor, job, thread=suggested)
    undo(editor, job, event=job.events.get(action="edited").pk, **WHY)
    assert threads(scenario, "status") == [("open",)]

    accept_replacement(editor, job, thread=suggested)
    assert "fee table" in scenario.fields(1)["body"]


def test_accepting_obeys_a_claim_and_makes_the_words_ones_own(
    scenario, job, suggested, editor, lead
):
    claim(lead, job)
    with pytest.raises(Refusal, match="lead has claimed"):
        accept_replacement(editor, job, thread=suggested)

    repair(lead, accept_replacement(lead, job, thread=suggested), **WHY)
    scenario.run()
    with pytest.raises(Refusal, match="someone else must approve"):
        review(lead, job, Decision.APPROVE)


def test_a_thread_is_answered_resolved_and_reopened(scenario, job, suggested, editor, reviewer):
    reply(editor, job, thread=suggested, text="It is current.")
    resolve_thread(editor, job, thread=suggested, text="Left as it is.")
    with pytest.raises(Conflict, match="editor has resolved"):
        resolve_thread(reviewer, job, thread=suggested)
    reopen_thread(reviewer, job, thread=suggested)

    [(status, replies)] = threads(scenario, "status", "replies")
    assert (status, [each["text"] for each in replies]) == (
        "open",
        ["It is current.", "Left as it is."],
    )
    assert scenario.fields(1)["body"] == BODY


def test_a_thread_is_reached_only_through_its_own_job(scenario, suggested, editor):
    with pytest.raises(NotFound):
        accept_replacement(editor, scenario.run(article(2)), thread=suggested)


def test_threads_are_set_aside_and_picked_up_with_their_work(scenario, job, suggested, editor):
    abandon(editor, job, **WHY)
    with pytest.raises(Refusal, match="closed job"):
        accept_replacement(editor, job, thread=suggested)

    accept_replacement(editor, pick_up(editor, job, **WHY), thread=suggested)
    assert "fee table" in scenario.fields(1)["body"]


def test_a_suggestion_whose_passage_crosses_markup_becomes_a_thread(scenario, job, reviewer):
    suggestion = Suggestion("body", "fee table", ACROSS)
    review(reviewer, job, Decision.CHANGES, note="Dated.", suggestion=suggestion)

    assert threads(scenario, "quote", "replacement") == [(ACROSS, "fee table")]


def test_accepting_keeps_what_is_typed_and_changes_it_too(scenario, job, suggested, editor, as_):
    client, address = as_(editor), job.get_absolute_url()
    typed = {"f-body": f"{BODY} Typed.", "f-title": "Fees", "do": f"accept_replacement:{suggested}"}
    after = client.post(address, form_data(client.get(address), "#repair") | typed)
    assert "Typed." not in scenario.fields(1)["body"]

    client.post(address, form_data(after, "#repair") | WHY | {"do": "save"})
    fields = scenario.fields(1)
    assert (fields["title"], "[the fee table]" in fields["body"]) == ("Fees", True)
    assert fields["body"].endswith("Typed.")


def test_the_editor_is_told_when_accepting_would_remove_a_link(job, reviewer, editor, as_):
    start_thread(reviewer, job, quote="See the rate table for", replacement="")

    assert "removes a link" in text_of(as_(editor).get(job.get_absolute_url()), ".thread.open")


def test_passages_and_hints_are_marked_and_nobodys_text_becomes_markup(job, reviewer, as_):
    hostile = '"><script>alert(1)</script>'
    start_thread(reviewer, job, quote=ACROSS, text=hostile, replacement=hostile)
    screen = as_(reviewer).get(reverse("job_review", args=[job.pk]))
    page = parse(as_(reviewer).get(parse(screen).css_first("iframe").attrs["src"]))

    assert "".join(mark.text() for mark in page.css("mark[data-thread]")) == ACROSS
    assert [mark.text() for mark in page.css("mark.hint")] == ["guaranteed"]
    assert (page.css("script"), parse(screen).css("main script")) == ([], [])


def test_a_refused_comment_comes_back_with_what_was_typed(job, reviewer, as_):
    typed = {"field": "body", "quote": "Gone", "text": "My point.", "replacement": "Here"}
    answer = as_(reviewer).post(reverse("job_threads", args=[job.pk]), typed, **HTMX)

    assert answer.status_code == 422
    assert typed.items() <= form_data(answer, "#new-thread").items()


def test_the_second_review_shows_the_difference_and_then_each_outcome(
    scenario, job, suggested, editor, reviewer, as_
):
    start_thread(reviewer, job, quote="guaranteed", replacement="likely")
    accept_replacement(editor, job, thread=suggested)
    resolve_thread(editor, job, thread=job.threads.latest("id").pk, text="Legal has agreed.")
    repair(editor, job, **WHY)
    scenario.run()
    screen = as_(reviewer).get(reverse("job_review", args=[job.pk]))

    headings = [each.text() for each in parse(screen).css("main h2")]
    assert headings[:2] == ["What has changed, for the approval", "What became of each comment"]
    outcomes = [each.text() for each in parse(screen).css("#outcomes .pill")]
    assert outcomes == ["Accepted by editor", "Declined by editor"]
    assert scenario.job(1).state == State.AWAITING_REVIEW


def test_an_earlier_acceptance_is_undone_without_the_later_one(
    scenario, job, suggested, editor, reviewer
):
    start_thread(reviewer, job, quote="guaranteed", replacement="likely")
    for thread in job.threads.order_by("id"):
        accept_replacement(editor, job, thread=thread.pk)
    undo(editor, job, event=job.events.filter(action="edited").earliest("id").pk, **WHY)

    assert scenario.fields(1)["body"] == BODY.replace("guaranteed", "likely")


def test_text_typed_before_a_colleague_accepted_keeps_both(
    scenario, job, suggested, editor, colleague, as_
):
    client, address = as_(editor), job.get_absolute_url()
    typed = form_data(client.get(address), "#repair") | WHY | {"f-body": f"{BODY} Typed."}
    accept_replacement(colleague, job, thread=suggested)
    refused = client.post(address, typed | {"do": "save"})
    assert refused.status_code == 409

    client.post(address, form_data(refused, "#repair") | {"do": "save"})
    body = scenario.fields(1)["body"]
    assert ("[the fee table]" in body, body.endswith("Typed.")) == (True, True)


def test_an_accepted_thread_stands_on_its_own_words_alone(scenario, job, reviewer, editor):
    items = "- Second item is cheap\n- Third item is cheap\n- Run fast\n- 1990 was dry"
    repair(editor, job, values={"body": items}, **WHY)
    scenario.run()
    for quote, replacement in [("Third item is cheap", ""), ("fast", "slow"), ("1990", "2024")]:
        start_thread(reviewer, job, quote=quote, replacement=replacement)
    for thread in job.threads.order_by("id"):
        accept_replacement(editor, job, thread=thread.pk)

    assert threads(scenario, "now") == [(None,), ("slow",), ("2024",)]


def test_an_import_that_an_accepted_text_hides_is_said(scenario, job, suggested, editor, as_):
    accept_replacement(editor, job, thread=suggested)
    report = scenario.add(article(1, body=f"{BODY} New.", path="/fees/"))
    screen = as_(editor).get(reverse("job_review", args=[job.pk]))

    assert "“Text” has changed, but editor's edit of it still wins." in report.notes[-1]
    assert "that change is not in the page" in text_of(screen, ".heading ~ .banner")
