"""A large history, quickly: a thousand jobs are really run, and then copied inside the database."""

import random
from datetime import UTC
from itertools import islice, product

from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.models import DateTimeField, Max, Sum
from django.db.models.functions import TruncDay

from config.drain import drain
from jobs.accounts.actors import Actor
from jobs.accounts.models import User
from jobs.db import upkeep
from jobs.models import (
    Attempt,
    AttemptTally,
    Bookmark,
    Decision,
    Event,
    Failure,
    Grain,
    Job,
    Page,
    Review,
    Revision,
    Stay,
)
from repair.actions.claim import claim
from repair.actions.repair import repair
from repair.actions.review import review
from repair.insights.tallies import COLUMNS, add_up_attempts
from repair.operations.accounts import add_account
from tests.support.scenario import Scenario, town

SAMPLE = 1000
DAYS = 90
SPARE_IDS = 10  # After each copy, for what a benchmark adds itself, such as an account's event.
STARTS = ("Ash", "Brad", "Chel", "Dun", "Ever", "Fal", "Glen", "Hart", "Ings", "Kings")
MIDDLES = ("", "ing", "en", "ley", "mar", "ox", "ster", "ben", "wil", "cot", "dal", "ram")
ENDS = ("ford", "ton", "bury", "wick", "mouth", "field", "holme", "stead", "by", "ham")
COPIED = (Page, Job, Attempt, Failure, Event, Stay, Revision, Review)
EMPTY_STEPS = [f"empty_{number}" for number in range(8)]


def names(count):
    return ["".join(parts) for parts in islice(product(MIDDLES, STARTS, ENDS), count)]


def actor(name, role):
    add_account(name, [role], "For a benchmark.")
    return Actor.of(User.objects.get(username=name))


def run_the_sample(home):
    """A tenth of it ends in repair, for three causes in each of three pipelines."""
    scenario, chance, rows = Scenario(home), random.Random(1), []
    editor, reviewer = actor("sample-editor", "editor"), actor("sample-reviewer", "reviewer")
    for key, name in enumerate(names(SAMPLE)):
        faults = {10: {"region": ""}, 11: {"region": ""}, 12: {"name": name * 12}}
        fault = faults.get(key % 40, {"name": rows[-3]["name"]} if key % 40 in (18, 21) else {})
        rows.append(town(key, name, f"Region {chance.randrange(10**6)}") | fault)
    for number, pipeline in enumerate(("towns", "villages", "hamlets")):
        scenario.apply(pipeline, limits={"title": {"max": 60}})
        scenario.add(*rows[number:980:3], pipeline=pipeline)
    scenario.apply("cities", gates=["source"])
    scenario.add(*rows[980:], pipeline="cities")
    drain()
    stuck = Job.objects.filter(stuck_at__isnull=False).order_by("id")
    for job in stuck.filter(code="missing_field")[: stuck.count() - SAMPLE // 10]:
        repair(editor, job, values={"region": "Kent"}, reason="From the map.")
    for job in stuck[::10]:
        claim(editor, job)
    for job in Job.objects.filter(state="awaiting_review").order_by("id")[::2]:
        review(reviewer, job, Decision.APPROVE)
    drain()
    while add_up_attempts():
        pass
    return Sample(scenario)


class Sample:
    def __init__(self, scenario):
        self.scenario, self.copies = scenario, 1
        self.last = {model: model.objects.aggregate(last=Max("id"))["last"] for model in COPIED}
        self.tallies = AttemptTally.objects.aggregate(last=Max("id"))["last"]
        self.bytes_per_job = _bytes_stored() // SAMPLE

    def grow_to(self, jobs):
        """The new copies are spread evenly over the last `DAYS`, the oldest first."""
        first, self.copies = self.copies, max(jobs // SAMPLE, self.copies + 1)
        upkeep.stop_counting()
        # The keys are sound, and checking them would take most of the time.
        with connection.constraint_checks_disabled(), connection.cursor() as cursor:
            if connection.vendor == "postgresql":
                cursor.execute("SET session_replication_role = replica")
            for start in range(first, self.copies, 50):
                numbers = range(start, min(start + 50, self.copies))
                quarters = {
                    n: (self.copies - n) * DAYS * 96 // (self.copies - first) for n in numbers
                }
                copies = ", ".join(f"({n}, {15 * q})" for n, q in quarters.items())
                with transaction.atomic():
                    for model in (*COPIED, AttemptTally):
                        cursor.execute(
                            f"WITH copy (n, minutes) AS (VALUES {copies}) {self._copying(model)}"
                        )
            for sql in connection.ops.sequence_reset_sql(no_style(), COPIED):
                cursor.execute(sql)
            last = Attempt.objects.aggregate(last=Max("id"))["last"]
            Bookmark.objects.filter(name="attempts").update(position=last)
            _add_up_days()
            upkeep.start_counting()
            if connection.vendor == "postgresql":
                cursor.execute("VACUUM ANALYZE")  # As autovacuum would. SQLite has no statistics.
        connection.close()

    def _copying(self, model):
        tally = model is AttemptTally
        fields = [f for f in model._meta.concrete_fields if not (tally and f.primary_key)]
        which = (
            f"id <= {self.tallies} AND grain = {Grain.QUARTER}"
            if tally
            else f"id <= {self.last[model]}"
        )
        table, columns = model._meta.db_table, ", ".join(f'"{field.column}"' for field in fields)
        values = ", ".join(self._value(field) for field in fields)
        rows = f"SELECT {values} FROM copy, {table} WHERE {which} ORDER BY n, id"
        return f"INSERT INTO {table} ({columns}) {rows}"

    def _value(self, field):
        column, model, is_sqlite = f'"{field.column}"', field.model, connection.vendor == "sqlite"
        if (points_to := model if field.primary_key else field.related_model) in self.last:
            return f"{column} + n * {self.last[points_to] + SPARE_IDS}"
        if field.name in ("priority_at", "claimed_until", "check_at"):
            return column  # Or the scheduler would find a million things overdue.
        if isinstance(field, DateTimeField):
            back = f"datetime({column}, -minutes || ' minutes')"
            return back if is_sqlite else f"{column} - minutes * interval '1 minute'"
        special = {
            (Page, "uuid"): "lower(hex(randomblob(16)))" if is_sqlite else "gen_random_uuid()",
            (Page, "place"): f"place + n * {SAMPLE}",
            **{(Page, name): f"{column} || '-' || n" for name in ("key", "title")},
            **{
                (Page, name): f"CASE WHEN {column} = '' THEN '' ELSE {column} || n END"
                for name in ("path", "url")
            },
            (Job, "words"): "CASE WHEN words = '' THEN '' ELSE words || ' -' || n END",
        }
        return special.get((model, field.name), column)


def _add_up_days():
    AttemptTally.objects.filter(grain=Grain.DAY).delete()
    days = (
        AttemptTally.objects.filter(grain=Grain.QUARTER)
        .values(*(name for name in COLUMNS if name != "at"), day=TruncDay("at", tzinfo=UTC))
        .annotate(total=Sum("count"))
    )
    AttemptTally.objects.bulk_create(
        AttemptTally(grain=Grain.DAY, at=row.pop("day"), count=row.pop("total"), **row)
        for row in days
    )


def _bytes_stored():
    """In the tables and their indexes."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            return cursor.execute("SELECT SUM(pgsize) FROM dbstat").fetchone()[0]
        cursor.execute("VACUUM FULL")
        cursor.execute("SELECT SUM(pg_total_relation_size(relid)) FROM pg_stat_user_tables")
        return int(cursor.fetchone()[0])


def queue_empty_jobs(scenario, count, steps=EMPTY_STEPS, pipeline="empty"):
    scenario.apply(pipeline, steps=steps, required=None, templates=None)
    scenario.add(*({"id": f"{pipeline}-{key}"} for key in range(count)), pipeline=pipeline)
