from collections import Counter
from collections.abc import Mapping

from jobs.accounts.actors import Actor
from jobs.content.reported import step_of
from jobs.models import Pipeline
from jobs.values import clean_text
from repair.actions.reporting.access import check_may_report
from repair.insights import tallies


def count_successes(actor: Actor, pipeline: Pipeline, counts: Mapping[str, int]) -> None:
    """Add tasks that passed with no job, so that failures have something to be a share of."""
    check_may_report(actor, pipeline)
    by_step = Counter[str]()
    for task, count in counts.items():
        by_step[step_of(clean_text(task))] += count
    tallies.add_successes(pipeline, by_step)
