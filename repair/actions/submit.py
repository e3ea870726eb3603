from collections.abc import Iterator
from dataclasses import dataclass, field

from django.db import transaction

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.content.fields import field_name
from jobs.engine import dispatch
from jobs.errors import Refusal
from jobs.intake.importer import Importer
from jobs.intake.keys import LONGEST_KEY
from jobs.intake.normalise import Normaliser
from jobs.intake.rows import Row
from jobs.models import Job, Pipeline
from jobs.pipelines.bound import current
from jobs.values import Fields, Value, stored_as
from repair.actions.import_pages import check_has_pages


@dataclass
class _OneRow:
    row: Row
    key: str
    corrects: bool = False
    total: int = 1
    notes: list[str] = field(default_factory=list)

    def __iter__(self) -> Iterator[Row]:
        yield self.row


@transaction.atomic
def submit(actor: Actor, pipeline: Pipeline, *, key: str, fields: Fields) -> tuple[Job, bool]:
    """Import one page. Return its latest job, and whether this opened it.

    The same key and fields again change nothing, so a caller can always repeat a request.
    """
    actor.require(Ability.MANAGE)
    check_has_pages(pipeline)
    key, named = checked_page(key, fields)
    key_field = current(pipeline).definition.key
    row = Row("the API", key, ({key_field: key} if key_field else {}) | named)
    row.tidy()
    jobs = Job.objects.filter(page__site=pipeline.site_id, page__key=row.key)
    before = jobs.order_by("id").last()
    Normaliser(current(pipeline).definition).normalise(row)
    *_, report = Importer(pipeline, actor).chunks(_OneRow(row, key_field or "key"), whole=False)
    if report.skipped:
        raise Refusal(report.notes[-1], field="key")
    transaction.on_commit(lambda: dispatch.wake_workers())
    job = jobs.newest()
    return job, job != before and not report.unchanged


def checked_page(key: str, fields: Fields) -> tuple[str, dict[str, Value]]:
    key, fields = stored_as([key.strip(), fields], "The page")
    if not 0 < len(key) <= LONGEST_KEY:
        raise Refusal(f"The key must have 1 to {LONGEST_KEY} characters.", field="key")
    named = {field_name(name): value for name, value in fields.items()}
    if "" in named or len(named) < len(fields):
        raise Refusal(
            "Each field needs a name of its own, with a letter or a digit.", field="fields"
        )
    return key, named
