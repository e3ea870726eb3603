from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine.locks import lock_page
from jobs.engine.transitions import recorded
from jobs.errors import NotAllowed, Refusal
from jobs.models import Action, Event, Job, Reservation, State, Visibility
from jobs.pipelines.bound import current
from jobs.planning.contract import contract_of
from jobs.policy.routing import check_may_edit, check_may_repair
from jobs.publishing import reservations
from jobs.publishing.free_paths import free_path
from repair.actions.base import REASON_LENGTH, changing, checked_reason
from repair.actions.declaration import Reason, Version, job_action
from repair.actions.open_work import whose_work
from repair.actions.repair import repair
from repair.actions.revise import revise


def wanted_path(job: Job) -> Reservation | None:
    """Return the reservation that the job has stopped on, if it is another page's path."""
    if job.failure is None or job.failure.cause[1:] != ("url_conflict", "path"):
        return None
    held = reservations.held().filter(pk=job.failure.reservation_id or 0)
    return held.select_related("page").first()


def check_may_move(actor: Actor, job: Job, holder: Job) -> None:
    ours, theirs = (contract_of(each).demand or 0 for each in (job, holder))
    if theirs > ours and not actor.can(Ability.MANAGE):
        raise NotAllowed(
            "The page that has this URL is in greater demand. Only a lead can move it."
        )
    check_may_repair(actor, holder)
    check_may_edit(actor, holder, ["path"])
    if holder.page.visibility == Visibility.WITHDRAWN and not current(holder.pipeline).site.folder:
        raise Refusal("The other page is withdrawn, and the site keeps its URL for it. Restore it.")
    if holder.state == State.PAUSED or holder.awaits_decision:
        raise Refusal(f"Someone has stopped the other page's job, {holder.pk}. Settle that first.")
    if holder.in_repair and holder.page.is_live and (whose := whose_work(holder)):
        raise Refusal(
            f"The other page has work by {whose} open in job {holder.pk}. Settle that first."
        )


@job_action(
    Ability.REPAIR,
    Action.URL_TAKEN,
    raises_version=True,
    said="This job runs again as soon as the other page has let go of the URL.",
)
def take_url(actor: Actor, job: Job, *, reason: Reason, version: Version = None) -> Job:
    """Give a job the URL that it wants, and move the page that has it to a free one.

    That page goes through its own checks and gates. This job runs again once it has let go.
    """
    check_may_repair(actor, job)
    seen = wanted_path(job)
    for page_id in sorted({job.page_id, seen.page_id if seen else job.page_id}):
        lock_page(page_id)
    with changing(job, actor, version) as job:
        reason, wanted = checked_reason(reason), wanted_path(job)
        check_may_edit(actor, job, ["path"])
        if wanted is None or wanted != seen:
            raise Refusal("No other page has this job's URL now. Re-run it.")
        holder = wanted.page.jobs.newest()
        check_may_move(actor, job, holder)
        why = f"Its URL goes to “{job.page.title}” (job {job.pk}). {reason}"[:REASON_LENGTH]
        wanted.promised_to = job.page
        wanted.save(update_fields=["promised_to"])

        if wanted.status == Reservation.Status.REDIRECTING:
            reservations.let_go([wanted])
            Event.log(
                Action.REDIRECT_ENDED, actor, job=holder, reason=why, detail={"url": wanted.path}
            )
        else:
            path = free_path(wanted.page, wanted.path, job.page)
            holder = holder if holder.is_open else revise(actor, holder, reason=why)
            repair(actor, holder, values={"path": path}, reason=why)
            if holder.page.visibility == Visibility.WITHDRAWN:  # No write of its own will let go.
                reservations.let_go([wanted])
        with recorded(job, Action.URL_TAKEN, actor, reason=reason, detail={"url": wanted.path}):
            pass
    return job
