"""Short words for what tests do with batches."""

from jobs.models import Batch
from repair.batches import forecast, sampling
from repair.batches.preview import preview_batch, preview_undo
from repair.batches.report import Tally
from repair.batches.steer import mark_read, start_batch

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


def undone(scenario, actor, batch, **options):
    undo = checked(preview_undo(actor, fresh(batch), reason="Because.", **options))
    start_batch(actor, undo)
    scenario.run()
    return fresh(undo)


def drawn(actor, **arguments):
    """A review by sample of all that waits at a gate."""
    return previewed(actor, "approve", {"list": "reviews"}, **arguments)


def read(actor, batch, but=None):
    for item in sampling.sample_of(batch).exclude(job=but):
        mark_read(actor, batch, job=item.job_id, content_stamp=item.stamp)
    return batch


def counts(batch):
    return {name: count for name, count in Tally.of(batch).counts.items() if count}


def reasons(batch):
    items = batch.items.exclude(why="")
    return dict(items.values_list("job__page__key", "why"))


def fresh(batch):
    return Batch.objects.get(pk=batch.pk)
