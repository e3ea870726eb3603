import random
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from django.db.models.functions import Now
from django.utils import timezone

from jobs.engine import presence
from jobs.models import Alert, AlertKind, Dependency, Message, Presence
from jobs.sdk import StepError
from repair.actions.abandon import abandon
from repair.actions.acknowledge_alert import acknowledge, mute
from repair.actions.hold import hold
from repair.actions.repair import repair
from repair.alerts import spikes
from repair.alerts.incidents import watch_for_incidents
from repair.insights import tallies
from repair.insights.rates import Rate
from tests.support.history import at_rate
from tests.support.pages import text_of
from tests.support.scenario import town, with_step

pytestmark = pytest.mark.usefixtures("watching")


MINUTE = timedelta(minutes=1)
WHY = {"reason": "Because."}
SLACK = {"kind": "slack", "url_env": "MENDERY_SECRET_SLACK"}


@pytest.fixture
def clock():
    with time_machine.travel(datetime(2026, 5, 4, 0, 7, tzinfo=UTC), tick=False) as traveller:
        yield traveller


def look():
    while tallies.add_up_attempts():
        pass
    watch_for_incidents()


def raised(kind=None):
    return list(Alert.objects.filter(**{"kind": kind} if kind else {}).order_by("id"))


def told():
    return list(Message.objects.order_by("id").values_list("type", flat=True))


class Week:
    """Pages pass a title check and a call to a site, each failing by chance at its own rate."""

    def __init__(self, scenario, clock):
        scenario.add(town(1), hold=True)
        self.job, self.clock, self.chance = scenario.job(1), clock, random.Random(7)

    def run(self, minutes, *, pages=10, titles=0.02, timeouts=0.05, rare=0, every=1):
        """`every` minutes it adds the pages of that stretch, and looks."""
        for _ in range(minutes // every):
            self.clock.shift(every * MINUTE)
            count = pages * every
            for step, share, *cause in [
                ("validate", titles, "too_long", "title"),
                ("publish", timeouts, "timeout"),
            ]:
                failed = sum(self.chance.random() < share for _ in range(count))
                at_rate(self.job, step, count, failed, *cause)
            at_rate(self.job, "publish", rare, rare, "content_refused")
            look()

    def minutes_until_a_spike(self, **rates):
        before = len(raised(AlertKind.SPIKE))
        for minute in range(1, 30):
            self.run(1, **rates)
            if len(raised(AlertKind.SPIKE)) > before:
                return minute
        return None


@pytest.mark.slow
def test_a_simulated_week_raises_a_spike_for_each_real_change_and_no_other(scenario, clock):
    week = Week(scenario, clock)
    for day in range(5):
        week.run(60 * 8, pages=2, every=60)
        if day == 2:
            week.run(1, pages=0, rare=1)  # So that the code is rare, and not new.
        clock.shift(timedelta(hours=16))
    week.run(20)
    week.run(10, pages=100)  # A tenfold import.
    clock.shift(timedelta(hours=9))
    at_rate(week.job, "validate", 3, 1, "too_long", "title")
    look()
    clock.shift(timedelta(hours=15))
    week.run(20)
    assert raised(AlertKind.SPIKE) == []

    assert week.minutes_until_a_spike(titles=0.3) <= 5
    week.run(20, titles=0.3)
    [title] = raised(AlertKind.SPIKE)
    assert title.message.startswith("The title check rejects")
    week.run(80, every=5)
    clock.shift(timedelta(hours=22))
    week.run(10)
    assert raised(AlertKind.SPIKE)[0].cleared_at

    assert week.minutes_until_a_spike(rare=2) <= 5
    week.run(5, rare=2)
    [_, rare] = raised(AlertKind.SPIKE)
    assert (rare.detail["code"], "“The site refused the page” at Publish" in rare.message) == (
        "content_refused",
        True,
    )
    assert timezone.now() - datetime(2026, 5, 4, tzinfo=UTC) > timedelta(days=7)


@pytest.mark.parametrize(("seed", "pages"), [(1, 1), (2, 10), (3, 100)])
def test_a_steady_rate_raises_no_spike_in_any_minute_of_a_week(seed, pages):
    """The rule alone, so that it can look ten thousand times."""
    chance, history = random.Random(seed), spikes.History()
    for number in range(7 * 24 * 60):
        minute = tallies.EPOCH + timedelta(days=1, minutes=number)
        tried = pages * (10 if 5000 <= number < 5100 else 1)
        history.minutes[minute] = Rate(sum(chance.random() < 0.05 for _ in range(tried)), tried)
        history.earlier += history.minutes.pop(minute - 61 * MINUTE, Rate())
        assert history.sharpest_rise(minute) is None, number


def test_a_cause_that_was_never_seen_raises_one_alert_however_it_grows(scenario, clock):
    week = Week(scenario, clock)
    scenario.configure(channel={"team": SLACK})
    week.run(120, titles=0, timeouts=0, every=60)
    week.run(1, titles=0, timeouts=0, rare=2)
    assert raised() == []

    week.run(1, titles=0, timeouts=0, rare=1)
    assert [each.kind for each in raised()] == [AlertKind.NEW_CAUSE]
    week.run(3, titles=0, timeouts=0, rare=3)
    assert ([each.kind for each in raised()], told()) == ([AlertKind.SPIKE], ["alert.raised"])


def test_one_job_that_fails_again_and_again_is_no_spike(scenario, script):
    scenario.apply(steps=with_step("scripted"), retry={"retries": 20})
    scenario.run(*map(town, range(5)))
    script += [StepError("timeout", "Slow.")] * 20
    scenario.add(town(9))
    scenario.run_out_the_retries()

    assert (len(scenario.codes(9)), raised()) == (20, [])


def test_unknown_errors_raise_one_alert_that_clears_with_a_notice(
    scenario, script, editor, clock, as_
):
    scenario.apply(steps=with_step("scripted"))
    scenario.configure(channel={"team": SLACK, "holds": SLACK | {"alerts": ["hold"]}})
    script += [ValueError()] * 9
    scenario.add(town(1), town(2), town(3))
    scenario.run_out_the_retries()
    [alert] = raised()
    assert alert.message.startswith("3 Towns jobs have stopped on an unexpected error")
    assert text_of(as_(editor).get(alert.link), ".row-link").count("Town") == 3
    assert "1 alert" in text_of(as_(editor).get("/"), ".top")

    acknowledge(editor, alert)
    assert "1 alert" not in text_of(as_(editor).get("/"), ".top")
    for key in (1, 2, 3):
        repair(editor, scenario.job(key), **WHY)
    scenario.run()
    assert told() == ["alert.raised"]
    clock.shift(5 * MINUTE)
    look()
    assert (told(), len(raised())) == (["alert.raised", "alert.cleared"], 1)


def test_an_escalation_outlasts_a_rerun(scenario, editor, clock, as_):
    scenario.conflict()
    for _ in range(3):
        repair(editor, scenario.job(2), **WHY)
        clock.shift(10 * MINUTE)
        look()
        scenario.run()

    [alert] = raised()
    assert (alert.kind, alert.cleared_at) == (AlertKind.ESCALATION, None)
    assert text_of(as_(editor).get(alert.link), ".row-link") == "Ashford"


def test_an_outage_raises_one_alert_and_a_hold_by_hand_none(scenario, cms, engineer):
    scenario.use_webhook(cms)
    scenario.run(town(0))
    scenario.configure(dependency={"other": {}})
    hold(engineer, Dependency.objects.get(name="other"), **WHY)
    cms.outage = (503,)

    scenario.run(*map(town, range(1, 9)))

    assert [(each.kind, each.detail) for each in raised()] == [("hold", {"dependency": "atlas"})]


def test_a_mute_covers_the_incidents_return_and_then_ends(scenario, editor, lead, clock):
    scenario.apply(backlog_hours=1)
    scenario.configure(channel={"team": SLACK})

    def let_one_age(key):
        scenario.run(town(key, region=""))
        clock.shift(61 * MINUTE)
        look()

    let_one_age(1)
    assert raised()[0].message == "1 Towns job has waited for repair for more than 1 hour."
    mute(lead, raised()[0], hours=3, **WHY)
    abandon(editor, scenario.job(1), **WHY)
    clock.shift(5 * MINUTE)
    look()
    let_one_age(2)
    assert (len(raised()), told()) == (2, ["alert.raised"])

    clock.shift(timedelta(hours=2))
    look()
    assert told() == ["alert.raised"] * 2


def test_no_worker_is_noticed_only_where_a_scheduler_has_been_running(db):
    look()
    presence.announce(Presence.Kind.SCHEDULER, "a")
    look()
    assert raised() == []

    Presence.objects.update(since=Now() - 2 * MINUTE)
    look()
    assert [each.kind for each in raised()] == [AlertKind.NO_WORKER]
