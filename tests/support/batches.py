"""Short words for what tests do with batches."""

from jobs.models import Batch
from repair.batches import forecast
from repair.batches.preview import preview_batch
from repair.batches.report import Tally
from repair.batches.steer import start_batch

BY_REGION = {"field": "path", "template": "/{{ region | slug }}/{{ name | slug }}/"}
EVERY_JOB = {"list": "jobs"}


def previewed(actor, action, selection=None, **arguments):
    batch = preview_batch(
        actor, action, arguments=arguments, selection=selection or {}, reason="All at once."
    )
    return checked(batch)


def checked(batch):
    while forecast.check_some(batch, seconds=60):
        pass
    return batch


def started(actor, action, selection=None, **arguments):
    return start_batch(actor, previewed(actor, action, selection, **arguments))


def counts(batch):
    return {name: count for name, count in Tally.of(batch).counts.items() if count}


def reasons(batch):
    items = batch.items.exclude(why="")
    return dict(items.values_list("job__page__key", "why"))


def fresh(batch):
    return Batch.objects.get(pk=batch.pk)
