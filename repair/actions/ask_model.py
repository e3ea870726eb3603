from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.drafting.questions import askable
from jobs.engine.locks import lock_job
from jobs.errors import Refusal
from jobs.models import Action, Ask, Event, Job
from jobs.planning.plan import Plan
from repair.actions.declaration import job_action


@job_action(Ability.CONTRIBUTE, Action.MODEL_ASKED, route="suggestions")
def ask_model(actor: Actor, job: Job, *, ask: Ask) -> Job:
    """Ask the pipeline's model for a suggestion. It appears on the job, and changes nothing."""
    job = lock_job(job)
    plan = Plan.load(job)
    if plan.pipeline.definition.model is None:
        raise Refusal(f"The pipeline {job.pipeline} has no model.")
    if not (possible := askable(plan)):
        raise Refusal("The job is closed, or its assignment keeps models away from it.")
    if ask not in possible:
        raise Refusal(f"For this job as it stands, ask one of: {', '.join(possible)}.", field="ask")
    if actor.user is None:
        raise Refusal("A model is asked in a person's name.")
    if not job.suggestions.filter(ask=ask, answered_at=None).exists():
        job.suggestions.create(ask=ask, asked_by=actor.user)
        Event.log(Action.MODEL_ASKED, actor, job=job, reason=f"{Ask(ask).label}.")
    return job
