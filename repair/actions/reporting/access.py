from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.models import Pipeline
from jobs.pipelines.bound import current


def check_may_report(actor: Actor, pipeline: Pipeline) -> None:
    if actor.pipeline != pipeline.name:
        actor.require(Ability.MANAGE)
    check_takes_reports(pipeline)


def check_takes_reports(pipeline: Pipeline) -> None:
    if pipeline.removed or not current(pipeline).site.runs_elsewhere:
        raise Refusal(
            f"The pipeline {pipeline} takes no reports: its site must be an external one."
        )
