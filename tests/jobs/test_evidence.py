import pytest
from django.db import IntegrityError, connection, transaction
from django.utils import timezone
from django_fsm import TransitionNotAllowed

from jobs.db import evidence
from jobs.models import (
    Attachment,
    Attempt,
    Blob,
    Decision,
    Event,
    Failure,
    Job,
    PipelineVersion,
    Review,
    Revision,
)
from jobs.models.blob import DROPPED, pack, unpack
from repair.actions.attach import attach
from repair.actions.repair import repair
from repair.actions.review import review
from tests.support.scenario import town

KEPT = {
    Attachment: "title",
    Review: "note",
    Attempt: "step",
    Event: "reason",
    Failure: "message",
    PipelineVersion: "reason",
    Revision: "digest",
}


def refused(sql):
    with pytest.raises(IntegrityError, match=evidence.MESSAGE), transaction.atomic():
        connection.cursor().execute(sql)


@pytest.mark.parametrize(("model", "column"), KEPT.items())
def test_the_database_refuses_to_change_or_delete_evidence(scenario, lead, model, column):
    scenario.conflict()
    scenario.apply(gates=["source"])
    attach(lead, review(lead, scenario.run(town(3)), Decision.APPROVE), url="https://a.example/")
    table, before = model._meta.db_table, list(model.objects.order_by("id").values())

    refused(f"UPDATE {table} SET {column} = 'x'")
    refused(f"DELETE FROM {table}")
    if connection.vendor == "sqlite":
        refused(f"INSERT OR REPLACE INTO {table} SELECT * FROM {table}")
    else:
        connection.check_constraints()  # PostgreSQL truncates nothing while checks are pending.
        refused(f"TRUNCATE {table} CASCADE")
    assert list(model.objects.order_by("id").values()) == before != []


def test_the_triggers_exist_after_all_migrations(db):
    assert evidence.missing_triggers() == []


def test_a_repair_adds_attempts_and_leaves_the_old_ones_as_they_were(scenario, editor):
    job = scenario.conflict()
    before = list(job.attempts.order_by("id").values())
    repair(editor, job, values={"path": "/new/"}, reason="Fix.")
    scenario.run()

    assert list(job.attempts.order_by("id").values())[: len(before)] == before
    assert job.attempts.count() > len(before)


def test_a_state_changes_only_by_a_transition(scenario):
    job = scenario.conflict()

    with pytest.raises(AttributeError):
        job.state = "completed"
    with pytest.raises(TransitionNotAllowed):
        job.complete()


@pytest.mark.parametrize(
    "change", [{"state": "queued"}, {"failure": None}, {"closed_at": timezone.now()}]
)
def test_an_impossible_job_cannot_be_stored(scenario, change):
    job = scenario.conflict()

    with pytest.raises(IntegrityError):
        Job.objects.filter(pk=job.pk).update(**change)


def test_a_page_has_at_most_one_open_job(scenario):
    job = scenario.conflict()

    with pytest.raises(IntegrityError):
        Job.objects.create(page=job.page, pipeline=job.pipeline)


def test_a_large_value_is_stored_once_however_many_steps_read_it(scenario):
    scenario.apply(templates=None, required=[])
    scenario.run(town(1, title="T", body="*Long* text. " * 500))

    assert Blob.objects.filter(content__contains="*Long*").count() == 1
    assert not any("*Long*" in str(each) for each in Attempt.objects.values("input", "output"))


def test_a_value_cannot_pass_for_a_pointer_and_a_dropped_one_says_so(db):
    fields = {"sly": {"blob": "0" * 64}, "small": "x"}
    [packed] = pack(fields)
    assert unpack(packed) == [fields]

    Blob.objects.all().delete()
    assert unpack(packed) == [{"sly": DROPPED, "small": "x"}]


def test_history_tables_have_64_bit_ids(db):
    from django.apps import apps

    kinds = {
        m._meta.pk.get_internal_type() for m in apps.get_models() if "Historical" in m.__name__
    }
    assert kinds == {"BigAutoField"}
