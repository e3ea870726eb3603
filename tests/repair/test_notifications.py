from datetime import timedelta

import pytest
import time_machine

from jobs.accounts.models import User
from jobs.models import Alert, Decision, Message, Notification
from repair.actions.comment import comment
from repair.actions.hand_over import hand_over
from repair.actions.repair import repair
from repair.actions.reply import reply
from repair.actions.review import review
from repair.actions.start_thread import start_thread
from repair.alerts.incidents import watch_for_incidents
from repair.alerts.outbox import send_due
from repair.alerts.waiting_reviews import summarise_reviews
from repair.queries.notifications import unread_by
from tests.support.pages import text_of
from tests.support.scenario import town

pytestmark = pytest.mark.usefixtures("watching")
WHY = {"reason": "Because."}


def unread(actor):
    return list(unread_by(actor.user).order_by("id").values_list("kind", flat=True))


def hook(cms, **options):
    return {"kind": "webhook", "url": cms.url, "secret_env": "MENDERY_SECRET_CMS"} | options


def test_a_mention_is_in_the_api_at_once_and_for_that_person_alone(scenario, editor, lead, api):
    job = scenario.conflict()
    comment(editor, job, text="Which one is right, @Lead?")

    [item] = api(lead, "notifications", get={}).json()["items"]
    assert (item["kind"], item["job"], item["read"]) == ("mention", job.pk, False)
    assert item["text"] == "editor mentioned you on “Ashford”: Which one is right, @Lead?"
    assert api(editor, "notifications", get={}).json()["items"] == []

    api(editor, "notifications/read", ids=[item["id"]])
    assert unread(lead) == ["mention"]
    api(lead, "notifications/read", ids=[item["id"]])
    assert api(lead, "notifications", get={"unread": True}).json()["items"] == []


@pytest.mark.parametrize(
    ("text", "told"),
    [("(@lead), @lead.", 1), ("mail@lead", 0), ("https://a.example/@lead", 0), ("@leader", 0)],
)
def test_only_a_whole_name_after_an_at_sign_is_a_mention(scenario, editor, lead, text, told):
    comment(editor, scenario.conflict(), text=text)

    assert len(unread(lead)) == told


def test_a_mention_that_reaches_nobody_is_said(scenario, editor, as_):
    address = f"{scenario.conflict().get_absolute_url()}comment/"
    screen = as_(editor).post(address, {"text": "@nobody?"}, follow=True)

    assert "Nobody here is called @nobody" in text_of(screen, ".banner.bad")


def test_a_round_of_review_tells_each_side_in_turn(scenario, editor, reviewer, lead):
    scenario.apply(gates=["approval"])
    job = scenario.run(town(1))
    repair(editor, job, values={"title": "Deal"}, **WHY)
    scenario.run()
    assert unread(reviewer) == ["review"]

    start_thread(reviewer, job, field="title", text="Which Deal?")
    review(reviewer, job, Decision.CHANGES, note="@lead, is it ours?")
    scenario.run()
    assert (unread(editor), unread(reviewer), unread(lead)) == (["changes"], [], ["mention"])

    reply(editor, job, thread=job.threads.get().pk, text="The one in Kent.")
    repair(editor, job, **WHY)
    scenario.run()
    assert (unread(editor), unread(reviewer)) == ([], ["reply", "review"])
    assert unread_by(reviewer.user).latest("id").text == "“Deal” is back for its approval."


def test_one_hears_of_a_hand_over_and_of_ones_job_failing_again(scenario, editor, colleague):
    job = hand_over(colleague, scenario.conflict(), to="editor", **WHY)
    scenario.run()
    repair(editor, job, **WHY)
    scenario.run()

    assert (unread(editor), unread(colleague)) == (["hand_over", "failed"], [])
    assert "has stopped again" in unread_by(editor.user).latest("id").text


def test_many_of_a_kind_become_one(scenario, reviewer):
    scenario.apply(gates=["approval"])
    scenario.run(*map(town, range(4)))
    scenario.run(*map(town, range(4, 9)))

    assert [each.text for each in unread_by(reviewer.user)] == [
        "9 pages have come to a review that you can decide."
    ]


def test_the_list_opens_a_thread_and_marks_only_what_was_seen(scenario, editor, lead, as_):
    job, client = scenario.conflict(), as_(lead)
    for text in ("@lead one", "@lead two", "@lead three"):
        start_thread(editor, job, field="title", text=text)
    first, second, third = Notification.objects.filter(user=lead.user).order_by("id")
    assert text_of(client.get("/"), "#unread") == "3"

    opened = client.post("/notifications/", {"open": first.pk})
    assert opened.url == f"/jobs/{job.pk}/#thread-{job.threads.earliest('id').pk}"
    client.post("/notifications/", {"up_to": second.pk})
    assert list(unread_by(lead.user)) == [third]


@pytest.mark.parametrize(("choices", "mails"), [(None, 1), (["mine"], 0)])
def test_mail_follows_the_persons_choices(scenario, smtp, editor, lead, choices, mails):
    job = scenario.conflict()
    User.objects.filter(pk=lead.user.pk).update(email="lead@team.example", mail=choices)
    comment(editor, job, text="@lead?")
    send_due()

    assert (len(smtp.take()), unread(lead)) == (mails, ["mention"])


def test_a_channel_takes_the_kinds_that_it_names(scenario, cms, web, editor, lead, monkeypatch):
    posted = []
    web.pages["/hook"] = lambda handler: (posted.append(handler.read_json()), handler.reply(200))
    monkeypatch.setenv("MENDERY_SECRET_SLACK", f"{web.url}/hook")
    chat = {"kind": "slack", "url_env": "MENDERY_SECRET_SLACK", "notifications": ["mention"]}
    channels = {"chat": chat, "app": hook(cms, notifications=["mention"]), "pager": hook(cms)}
    scenario.configure(channel=channels)
    job = hand_over(editor, scenario.conflict(), to="lead", **WHY)
    comment(editor, job, text="@lead <!channel>")
    scenario.run()

    [(_, sent)] = cms.requests
    [item] = sent["data"]["items"]
    assert (sent["type"], item["kind"], item["users"]) == ("notifications", "mention", ["lead"])
    assert "@lead &lt;!channel&gt;" in posted[0]["text"]


def test_a_channel_gets_a_summary_of_waiting_reviews_once_in_its_period(scenario, cms):
    scenario.apply(gates=["source"])
    scenario.run(town(1), town(2))
    scenario.configure(channel={"app": hook(cms, reviews_every_hours=24)})

    assert (summarise_reviews(), summarise_reviews(), send_due()) == (1, 0, 1)
    [item] = cms.requests[0][1]["data"]["items"]
    assert (item["pipeline"], item["gate"], item["count"]) == ("towns", "Source review", 2)
    with time_machine.travel(timedelta(hours=25)):
        assert summarise_reviews() == 1


def test_an_import_sends_one_summary_for_all_its_causes(scenario, cms):
    scenario.apply(required=["name", "region", "a", "b", "c"], limits={"title": {"max": 20}})
    scenario.configure(channel={"pager": hook(cms)})
    sound = {"a": "1", "b": "1", "c": "1", "region": "Kent"}
    faults = [{"region": ""}, {"a": ""}, {"b": ""}, {"c": ""}, {"name": "Town 40"}]
    faults += [{"name": "x" * 30}, {"region": "{{ left }}"}]
    rows = [town(n) | sound | (faults[n % 7] if n < 28 else {}) for n in range(40, -1, -1)]
    scenario.run(*rows)

    for minutes in (0, 3, 30, 70, 80):
        with time_machine.travel(timedelta(minutes=minutes)):
            watch_for_incidents()

    [alert] = Alert.objects.all()
    assert (alert.kind, len(alert.detail["causes"]), Message.objects.count()) == ("import", 7, 1)
    assert "41 new and 0 changed, from rows.csv. 28 of those jobs have stopped." in alert.message
    assert alert.cleared_at
