import json
from datetime import timedelta

import pytest
import time_machine
from django.core.management import CommandError, call_command
from django.utils import timezone

from jobs.accounts.models import Mail, User
from jobs.errors import Refusal
from jobs.models import Alert, Decision, Message
from repair.actions.choose_mail import choose_mail
from repair.actions.hand_over import hand_over
from repair.actions.review import review
from repair.alerts.announcing import announce
from repair.alerts.outbox import send_due
from tests.support.pages import text_of
from tests.support.scenario import town

pytestmark = pytest.mark.usefixtures("watching")

HOSTILE = "<!channel> & <https://a.example|b>\r\nBcc: spy@a.example"


def give_addresses():
    for user in User.objects.all():
        User.objects.filter(pk=user.pk).update(email=f"{user.username}@team.example")


def an_alert(message="It broke."):
    alert = Alert.objects.create(key=message, kind="spike", message=message, link="/jobs/?a=1&b=2")
    announce(alert)
    return alert


def test_an_alert_reaches_mail_slack_and_a_signed_webhook_as_text(
    scenario, smtp, web, cms, lead, editor, monkeypatch
):
    received = []
    web.pages["/hook"] = lambda handler: (received.append(handler.read_json()), handler.reply(200))
    monkeypatch.setenv("MENDERY_SECRET_SLACK", f"{web.url}/hook")
    channels = {
        "ops": {"kind": "email", "to": ["ops@team.example"]},
        "chat": {"kind": "slack", "url_env": "MENDERY_SECRET_SLACK"},
        "pager": {"kind": "webhook", "url": cms.url, "secret_env": "MENDERY_SECRET_CMS"},
        "off": {"kind": "email", "to": ["off@team.example"], "active": False},
    }
    scenario.configure(channel=channels)
    give_addresses()

    an_alert(HOSTILE)
    assert (send_due(), send_due()) == (4, 0)

    body = smtp.mails[0][1].get_content()
    assert ("<!channel> &" in body, "https://console.example/jobs/?a=1&b=2" in body) == (True, True)
    assert smtp.take() == [("lead", "Spike"), ("ops", "Spike")]
    assert "&lt;!channel&gt; &amp; &lt;https" in received[0]["text"]
    [(_, signed)] = cms.requests
    assert (signed["type"], signed["data"]["message"]) == ("alert.raised", HOSTILE)


def test_a_message_is_retried_under_one_id_and_its_clearing_waits_for_it(
    scenario, cms, as_, viewer
):
    scenario.configure(
        channel={"pager": {"kind": "webhook", "url": cms.url, "secret_env": "MENDERY_SECRET_CMS"}}
    )
    alert, cms.outage = an_alert(), (429, None, {"Retry-After": "600"})
    alert.cleared_at = timezone.now()
    announce(alert)

    with time_machine.travel(timedelta(seconds=-590)):
        Message.objects.update(due_at=timezone.now())
        # The receiver checks a signature's time, so the clock is back while it answers.
        assert (send_due(), send_due(), len(cms.requests)) == (0, 0, 1)
    assert "did not reach pager" in text_of(as_(viewer).get("/alerts/"))
    cms.outage = None
    assert send_due() == 0
    with time_machine.travel(timedelta(seconds=11)):
        assert (send_due(), send_due()) == (1, 1)

    assert [body["type"] for _, body in cms.requests] == ["alert.raised"] * 2 + ["alert.cleared"]
    assert len({headers["webhook-id"] for headers, _ in cms.requests[:2]}) == 1


@pytest.mark.parametrize(("refusal", "sent"), [("451 Try later", 1), ("550 No such box", 0)])
def test_mail_is_retried_unless_the_server_refuses_it_for_good(scenario, smtp, refusal, sent):
    scenario.configure(channel={"ops": {"kind": "email", "to": ["ops@team.example"]}})
    smtp.refusals.append(refusal)
    an_alert()

    send_due()
    assert refusal[4:] in Message.objects.get().error
    with time_machine.travel(timedelta(minutes=1)):
        assert send_due() == len(smtp.mails) == sent


def test_a_channel_can_be_tried_and_its_secret_is_never_shown(scenario, web, monkeypatch):
    monkeypatch.setenv("MENDERY_SECRET_SLACK", f"{web.url}/T0/secret")
    web.pages["/T0/secret"] = (404, b"channel_not_found")
    scenario.configure(channel={"chat": {"kind": "slack", "url_env": "MENDERY_SECRET_SLACK"}})

    with pytest.raises(CommandError, match="channel_not_found"):
        call_command("alerts", "--test=chat")
    assert "/T0/" not in json.dumps(list(Message.objects.values()), default=str)


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ({"kind": "sms"}, "must be one of: email, slack, webhook"),
        ({"kind": "email", "to": ["a@b.example\nBcc: c"]}, "is not an email address"),
        ({"kind": "slack", "url_env": "https://hooks.example/x"}, "starts with MENDERY_SECRET_"),
        ({"kind": "email", "to": ["a@b.example"], "alerts": ["spikes"]}, "must be one of: spike"),
        ({"kind": "email", "to": ["a@b.example"], "pipelines": ["x"]}, "unknown pipeline"),
    ],
)
def test_a_faulty_channel_is_refused(scenario, table, said):
    with pytest.raises(Refusal, match=said):
        scenario.configure(channel={"x": table})


def test_people_get_the_news_that_they_chose(
    scenario, smtp, editor, colleague, reviewer, lead, as_
):
    give_addresses()
    scenario.apply(gates=["source", "approval"], gate={"approval": {"reviewers": ["lead"]}})
    scenario.configure(
        team={"desk": {"members": ["editor", "colleague"]}}, rule={"all": {"team": "desk"}}
    )
    as_(editor).post("/accounts/mail/", {"wanted": [Mail.TEAM]})
    choose_mail(reviewer, [Mail.REVIEWS])

    def news(act):
        with time_machine.travel(Message.objects.count() * timedelta(hours=1)):
            act()
            scenario.run()
        return smtp.take()

    stopped = "“Town 1” has stopped. “Region” is empty, and the page needs it."
    assert news(lambda: scenario.add(town(1, region=""))) == [("editor", stopped)]
    handed = news(lambda: hand_over(lead, scenario.job(1), to="colleague", reason="Yours.\nBcc: x"))
    assert handed == [("colleague", "lead gave you “Town 1”. Yours. Bcc: x")]
    assert news(lambda: hand_over(lead, scenario.job(1), to="editor", reason="No, theirs.")) == []
    assert news(lambda: scenario.add(town(2))) == [
        ("reviewer", "“Town 2” needs its source review.")
    ]
    approved = news(lambda: review(reviewer, scenario.job(2), Decision.APPROVE))
    assert approved == [("lead", "“Town 2” needs its approval.")]


def test_many_stopped_jobs_make_few_mails(scenario, smtp, editor):
    give_addresses()
    scenario.apply(contract={"owner": "editor"})
    for keys in (range(25), range(25, 28), range(28, 30)):
        scenario.run(*(town(key, region="") for key in keys))
    assert "… and 5 more." in smtp.mails[0][1].get_content()
    assert smtp.take() == [("editor", "25 jobs need you")]

    with time_machine.travel(timedelta(minutes=11)):
        send_due()
    assert smtp.take() == [("editor", "5 jobs need you")]


def test_mail_that_only_some_take_is_not_sent_and_goes_again_to_the_others_alone(scenario, smtp):
    everyone = [f"{name}@team.example" for name in ("ops", "full", "gone")]
    scenario.configure(channel={"ops": {"kind": "email", "to": everyone}})
    smtp.unwanted = {everyone[1]: "452 Mailbox full", everyone[2]: "550 No such box"}
    an_alert()

    assert (send_due(), smtp.mails[0][1]["To"]) == (0, ", ".join(everyone))
    assert smtp.take() == [("ops", "Spike")]
    del smtp.unwanted[everyone[1]]
    with time_machine.travel(timedelta(minutes=1)):
        assert (send_due(), smtp.take()) == (0, [("full", "Spike")])
    message = Message.objects.get()
    assert (message.sent_at, message.due_at) == (None, None)
    assert "550: No such box (for gone@team.example)" in message.error
