"""A known history, lived through by the real engine, against figures worked out apart from it."""

import statistics
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import time_machine
from django.utils import timezone

from jobs.models import Attempt, AttemptTally, Bookmark, Decision, Job, Review
from jobs.sdk import StepError
from repair.actions.abandon import abandon
from repair.actions.pause import pause
from repair.actions.repair import repair
from repair.actions.resume import resume
from repair.actions.review import review
from repair.forms.dashboard import ScopeForm
from repair.insights import tallies
from repair.insights.clusters import clusters_in
from repair.insights.figures import ANY, Figures
from repair.insights.rates import Rate
from repair.insights.scope import Scope
from tests.support.batches import previewed
from tests.support.history import at_rate, attempts
from tests.support.pages import form_data, parse, text_of
from tests.support.scenario import STATIC, town, with_step

pytestmark = pytest.mark.usefixtures("watching")

HOUR = 3600
WHY = {"reason": "Because."}
# New York's clocks go forward at 07:00 UTC on 8 March. Kathmandu is 5:45 ahead of UTC.
START = datetime(2026, 3, 7, 18, tzinfo=UTC)
ZONES = ["UTC", "America/New_York", "Asia/Kathmandu"]


def at(hours):
    return START + timedelta(hours=hours)


# What the story below comes to: the hour of each event, from its start.
FAILURES = [  # hour, job, step, code, class, dependency
    (0, "1", "validate", "missing_field", "permanent", ""),
    (0, "2", "validate", "missing_field", "permanent", ""),
    (0.25, "3", "validate", "missing_field", "permanent", ""),
    (5.9, "2", "assign_url", "url_conflict", "permanent", ""),
    (6, "4", "calling", "timeout", "transient", "api"),
    (7, "4", "calling", "timeout", "transient", "api"),
    (11, "5", "calling", "unknown_error", "unknown", "api"),
    (33.9, "6", "validate", "missing_field", "permanent", ""),
    (36, "7", "source_review", "changes_requested", "permanent", ""),
]
OPENED = {"1": (0, 0), "2": (0, 0), "3": (0.25, 0), "4": (6, 2), "5": (11, 1), "6": (33.9, 0)}
OPENED |= {"7": (34, 0), "8": (34, 0)}  # The hour, and the retries.
STAYS = [
    ("1", 0, 2),
    ("2", 0, 5.9),
    ("2", 5.9, 29),
    ("3", 0.25, 12),
    ("6", 33.9, 99),
    ("7", 36, 99),
]
CLOSED = [("1", "completed", 0, 2), ("3", "abandoned", 0.25, 12), ("2", "completed", 0, 30)]
FIRST_REPAIRS = [("1", 2, True), ("2", 5.9, False)]
REVIEWS = [("7", 36, 2, "changes"), ("8", 39, 5, "approve")]  # The hour, and the hours waited.


@pytest.fixture
def story(scenario, script, editor, reviewer):
    def run(*rows, **options):
        scenario.add(*rows, **options) if rows else None
        scenario.run()

    with time_machine.travel(at(0), tick=False) as clock:
        scenario.apply(steps=with_step("calling"), retry={"base_seconds": 60})
        scenario.site = STATIC | {"folder": "other"}
        scenario.apply("gated", site="other", gates=["source"])
        for hour, act in [
            (0, lambda: run(town(1, "Deal", ""), town(2, "Deal", ""))),
            (0.25, lambda: run(town(3, region=""))),
            (2, lambda: repair(editor, scenario.job(1), values={"region": "Kent"}, **WHY)),
            (5.9, lambda: repair(editor, scenario.job(2), values={"region": "Fife"}, **WHY)),
            (6, lambda: (script.append(StepError("timeout", "Slow.")), run(town(4)))),
            (7, lambda: script.append(StepError("timeout", "Slow."))),
            (8, lambda: None),
            (11, lambda: (script.append(ValueError()), run(town(5)))),
            (12, lambda: abandon(editor, scenario.job(3), **WHY)),
            (
                29,
                lambda: repair(
                    editor,
                    pause(editor, scenario.job(2), **WHY),
                    values={"path": "/b/"},
                    rerun=None,
                    **WHY,
                ),
            ),
            (30, lambda: resume(editor, scenario.job(2), **WHY)),
            (33.9, lambda: run(town(6, region=""))),
            (34, lambda: run(town(7), town(8), pipeline="gated")),
            (36, lambda: review(reviewer, scenario.job(7), Decision.CHANGES, note="No.")),
            (39, lambda: review(reviewer, scenario.job(8), Decision.APPROVE)),
        ]:
            clock.move_to(at(hour))
            act()
            scenario.run()
        clock.move_to(at(58))
        yield


def scopes():
    for zone in map(ZoneInfo, ZONES):
        for first, last in [(7, 7), (8, 8), (9, 9), (7, 10)]:
            for which, keys in [
                ({}, "12345678"),
                ({"pipeline": "towns"}, "123456"),
                ({"site": "other"}, "78"),
            ]:
                days = date(2026, 3, first), date(2026, 3, last)
                yield Scope.of_days(*days, zone, **which), zone, days, keys


def spread(values):
    if len(values) < 2:
        return len(values), *([*values, None][0],) * 2
    ninetieth = statistics.quantiles(values, n=10, method="inclusive")[8]
    return len(values), pytest.approx(statistics.median(values)), pytest.approx(ninetieth)


def test_every_figure_equals_one_worked_out_from_the_known_history(story):
    ended = list(Attempt.objects.values_list("job__page__key", "step", "dependency", "finished_at"))
    for scope, zone, (first, last), keys in scopes():

        def counts(key, moment, zone=zone, first=first, last=last, keys=keys):
            moment = moment if isinstance(moment, datetime) else at(moment)
            return key in keys and first <= moment.astimezone(zone).date() <= last

        figures, failures = Figures(scope), [f for f in FAILURES if counts(f[1], f[0])]
        tried = [each for each in ended if counts(each[0], each[3])]
        for rates, column, of_failure in [(figures.by_step, 1, 2), (figures.by_dependency, 2, 5)]:
            names = Counter(each[column] for each in tried if each[column])
            failed = Counter(each[of_failure] for each in failures)
            assert rates == {name: Rate(failed[name], count) for name, count in names.items()}
        assert figures.by_code == Counter(each[3] for each in failures)
        assert figures.by_class == Counter(each[4] for each in failures)
        jobs = {(ANY, each[1]) for each in failures} | {
            (group, each[1])
            for each in failures
            for group in zip(["step", "code", "failure_class", "dependency"], each[2:], strict=True)
            if group[1]
        }
        assert figures.failed_jobs == Counter(group for group, _ in jobs)
        assert figures.retries == Counter(n for key, (h, n) in OPENED.items() if counts(key, h))
        for moment, count in figures.backlog:
            assert count == sum(k in keys and at(a) < moment <= at(b) for k, a, b in STAYS)
        for state, found in figures.time_to_close.items():
            took = [(b - a) * HOUR for key, how, a, b in CLOSED if how == state and counts(key, b)]
            assert (found.count, found.median, found.ninetieth) == spread(took)
        worked = [result for key, hour, result in FIRST_REPAIRS if counts(key, hour)]
        assert figures.first_repairs == Rate(sum(worked), len(worked))
        decided = [each for each in REVIEWS if counts(each[0], each[1])]
        assert bool(figures.gates) == bool(decided)
        for gate in figures.gates.values():
            waits = [each[2] * HOUR for each in decided]
            assert (gate.wait.count, gate.wait.median, gate.wait.ninetieth) == spread(waits)
            assert gate.changes == Rate(sum(each[3] == "changes" for each in decided), len(decided))
        stuck = [0, 0 + ("7" in keys), 0 + ("6" in keys), 0]  # For 22 hours, and for 24.1.
        assert figures.ages == {"needs_manual_repair": stuck}


def test_each_figure_links_to_its_jobs_and_a_batch_takes_just_those(story, as_, editor):
    client = as_(editor)
    client.cookies["mendery_zone"] = "America/New_York"
    page = client.get("/dashboard/?since=2026-03-08&until=2026-03-09")

    def behind(selector):
        listed = parse(client.get(parse(page).css_first(selector).attrs["href"]))
        ids = [node.attrs["value"] for node in listed.css(".row input")]
        return "".join(sorted(Job.objects.filter(pk__in=ids).values_list("page__key", flat=True)))

    expected = {
        'a[aria-label^="Validate: "]': "6",
        'a[aria-label="An unexpected error: 1 in 1 job"]': "5",
        'a[aria-label="Permanent: needs a change: 2 in 2 jobs"]': "67",
        'a[aria-label^="api: "]': "5",
        'a[aria-label="1: 1"]': "5",
        'a[aria-label="None: 3"]': "678",
        ".chart .chips a": "23",
        ".tiles > :nth-child(1) a": "67",
        ".tiles > :nth-child(4) a": "2",
        ".tiles > :nth-child(5) a": "3",
        ".ages td:nth-child(3) a": "7",
        ".scrolls td:nth-child(5) a": "7",
    }
    assert {selector: behind(selector) for selector in expected} == expected
    assert "America/New_York" in text_of(page)
    figure = {"figure": "of=failures&code=missing_field&since=2026-03-09T00:00:00Z"}
    batch = previewed(editor, "pause", {"list": "jobs", "filter": figure})
    assert [item.job.page.key for item in batch.items.all()] == ["6"]


def test_a_day_on_which_the_clocks_change_has_its_own_hours():
    day, zone = date(2026, 3, 8), ZoneInfo("America/New_York")
    assert len(Scope.of_days(day, day, zone).moments) == 23 + 1
    with time_machine.travel(datetime(2026, 3, 8, 12, 20, tzinfo=UTC)):
        scope = ScopeForm({"period": "24h"}).scope("Asia/Kathmandu")
    assert scope.until == datetime(2026, 3, 8, 13, 15, tzinfo=UTC)


@pytest.mark.parametrize(
    "query",
    [
        *("zone=../../etc", "zone=America", "period=0", "since=2026-02-30", "pipeline=%00"),
        *("since=2026-03-02&until=2026-03-01", "since=0001-01-01", "since=2999-01-01"),
        *("since=2000-01-01", "until=2000-01-01", "site=none"),
    ],
)
def test_a_choice_that_makes_no_sense_still_gives_a_dashboard(scenario, as_, viewer, query):
    scenario.conflict()
    assert "Review health" in text_of(as_(viewer).get(f"/dashboard/?{query}"))


def test_counts_are_exact_however_far_the_pass_has_come(scenario, monkeypatch):
    job = scenario.run(town(1))
    open_one = Attempt.objects.create(
        job=job, run=1, step="x", pipeline_version=job.pipeline.current, started_at=timezone.now()
    )
    late = open_one.pk + 1
    attempts(job, "x", 1, id=late + 1)  # The one between is still to be committed.

    def counted():
        before = tallies.count(["step"])["x",]
        tallies.add_up_attempts()
        assert tallies.count(["step"])["x",] == before
        return before

    assert counted() == 1
    attempts(job, "x", 1, id=late)
    assert counted() == 2
    Attempt.objects.filter(pk=open_one.pk).update(outcome="succeeded", finished_at=timezone.now())
    assert counted() == 3
    attempts(job, "x", 1, id=late + 5)  # Those before it were rolled back.
    assert counted() == 4
    with time_machine.travel(timedelta(minutes=3)):
        assert counted() == 4
    assert Bookmark.objects.get(name="attempts").position == late + 5
    assert AttemptTally.objects.get(grain=0, step="x").count == 4


def said(**which):
    today = timezone.now().date()
    scope = Scope.of_days(today - timedelta(days=2), today, ZoneInfo("UTC"), **which)
    return [(each.on, each.sentence) for each in clusters_in(scope)]


@pytest.fixture
def job(scenario):
    scenario.add(town(1), hold=True)
    return scenario.job(1)


def test_a_new_version_is_named_with_both_rates(scenario, job):
    at_rate(job, "validate", 500, 10, "too_long", "title", at=timezone.now() - timedelta(days=9))
    scenario.apply(limits={"title": {"max": 50}})
    at_rate(job, "validate", 100, 2, "too_long", "title")
    scenario.apply(limits={"title": {"max": 9}})
    at_rate(job, "validate", 100, 31, "too_long", "title")

    sentence = "The title check rejects 31% of Towns pages since version 3, up from 2%."
    assert said() == [("version", sentence)]


def test_a_source_file_a_pipeline_and_a_provider_are_each_named(scenario, job):
    scenario.import_path(scenario.table([town(2)]).rename(scenario.home / "north.csv"), hold=True)
    at_rate(job, "validate", 400, 4, "missing_field", "region")
    at_rate(scenario.job(2), "validate", 100, 40, "missing_field", "region")
    scenario.add(town(3), pipeline="farms", hold=True)
    at_rate(job, "assign_url", 500, 5, "url_conflict")
    at_rate(scenario.job(3), "assign_url", 200, 30, "url_conflict")
    at_rate(
        job, "publish", 300, 3, "timeout", dependency="cms", at=timezone.now() - timedelta(days=9)
    )
    at_rate(job, "publish", 100, 12, "timeout", dependency="cms")

    assert said() == [
        (
            "source",
            "The region check rejects 40% of Towns pages from north.csv, against 1% of the others.",
        ),
        (
            "pipeline",
            "“The URL is taken” at Assign URL stops 15% of Farms pages, "
            "against 1% in other pipelines.",
        ),
        ("provider", "12% of the calls to cms fail, up from 1% before."),
    ]
    assert [on for on, _ in said(pipeline="farms")] == ["pipeline"]


def test_scattered_failures_are_called_isolated(scenario, job, as_, viewer):
    at_rate(job, "validate", 300, 9, "too_long", "title")
    scenario.apply(label="Places")
    at_rate(job, "validate", 3, 1, "too_long", "title")

    assert text_of(as_(viewer).get("/dashboard/"), "#headline") == "The failures look isolated."


def test_a_gate_has_no_failure_rate_since_only_its_refusals_are_attempts(job, as_, viewer):
    attempts(job, "source_review", 9, "changes_requested", "body")

    assert (said(), parse(as_(viewer).get("/dashboard/")).css('[aria-label^="Source"]')) == ([], [])


def test_an_approval_is_hasty_if_the_page_was_open_too_briefly(scenario, reviewer, as_):
    scenario.apply(
        gates=["source", "approval"], templates={"title": "{{ name }}", "body": "word " * 600}
    )
    with time_machine.travel(timezone.now(), tick=False) as clock:
        scenario.run(town(1), town(2), town(3))
        clock.shift(50)
        review(
            reviewer, scenario.job(3), Decision.APPROVE
        )  # With no screen, the wait is all we know.
        clock.shift(HOUR)
        for key, seconds, gate in [(1, 59, "source"), (2, 61, "source"), (2, 1, "approval")]:
            client, address = as_(reviewer), f"/jobs/{scenario.job(key).pk}/review/"
            form = form_data(client.get(address), "#review")
            clock.shift(seconds)
            client.post(address, form | {"do": "approve", "gate": gate})
            scenario.run()

    assert list(Review.objects.order_by("id").values_list("hasty", flat=True)) == [
        True,
        True,
        False,
        False,
    ]
