"""The buttons of the job page's form. The first is the main one."""

from jobs.accounts.actors import Actor
from jobs.models import Scope, Stage, State
from jobs.pipelines.bound import step_label
from jobs.planning.plan import Plan
from repair.actions.base import is_running_elsewhere
from repair.actions.declaration import Button, offered_on
from repair.presenters import tasks

Buttons = list[tuple[str, Button]]
"""Each with the value that it sends."""

SAVE = "save", Button("Save")
SAVE_ONLY = "save", Button("Save only", "Keep your edits. They wait until someone re-runs the job.")
WHOLE_JOB = Scope.JOB, Button("Re-run the whole job", "Every step afresh. People's edits are kept.")
FOR_TASKS = {
    "abandon": Button(
        "Abandon",
        "Close it for good. Its tasks are not run again.",
        confirm="Abandon this job? It cannot be reopened, and its tasks are not run again.",
    ),
}


def buttons_for(plan: Plan, actor: Actor, *, edited: bool) -> Buttons:
    """Return the form's own buttons and the declared actions', with what cannot be undone last."""
    declared = sorted(offered_on("job", actor, plan.job), key=lambda pair: bool(pair[1].confirm))
    if plan.task:
        declared = [(name, FOR_TASKS.get(name, button)) for name, button in declared]
    if plan.job.may_run():
        ways = _ways_to_run_tasks if plan.task else _ways_to_run
        return [*ways(plan, edited=edited), *declared]
    if edited:
        return [SAVE, *declared]
    buttons = declared if plan.job.blocked else [*declared, SAVE]
    return sorted(buttons, key=lambda pair: bool(pair[1].help))


def _ways_to_run(plan: Plan, *, edited: bool) -> Buttons:
    job = plan.job
    if job.is_being_written:
        send = Scope.ONWARD, Button("Save and send for checks" if edited else "Send for checks")
        return [send, SAVE] if job.parked_at == Stage.DRAFT_READY and not edited else [SAVE, send]
    verb = "resume" if job.state == State.PAUSED else "re-run"
    label = f"Save and {verb}" if edited else verb.capitalize()
    if onward := plan.rerun(Scope.ONWARD):
        label += f" from {onward[0].label}"
    buttons: Buttons = [(Scope.ONWARD, Button(label))]
    if plan.rerun(Scope.STEP):
        one_step = f"Re-run as far as {step_label(job.step)}"
        buttons.append((Scope.STEP, Button(one_step, "Then stop, so that you can look.")))
    return [*buttons, WHOLE_JOB, SAVE_ONLY]


def _ways_to_run_tasks(plan: Plan, *, edited: bool) -> Buttons:
    assert plan.task
    job, chain, is_paused = plan.job, plan.chain, plan.job.state == State.PAUSED
    if is_running_elsewhere(job):
        return [(Scope.ONWARD, Button("Resume"))] if is_paused else []
    if chain and chain.cannot_rerun:
        return [SAVE]
    first, *_ = labels = tasks.labels_of(plan.task)
    label, *later = labels[tasks.position_of(plan.task) :]
    verb = "resume" if is_paused else "re-run"
    main = f"Save and {verb}" if edited else verb.capitalize()
    onward = f"{main} from {label}" if later else f"{main} {label}"
    buttons: Buttons = [(Scope.ONWARD, Button(onward))]
    if later:
        buttons.append(
            (Scope.STEP, Button(f"Run {label} alone", "Then stop, so that you can look."))
        )
    if chain is None:  # Its system knows what the whole job is.
        buttons.append(WHOLE_JOB)
    elif chain.position and not chain.cannot_restart:
        kept = f"Corrections are applied again when {label} is reached."
        if chain.record:
            kept = f"Corrections are saved to {chain.record} first, so {first} may replace them."
        buttons.append((Scope.JOB, Button("Re-run the whole job", f"From {first}. {kept}")))
    return [*buttons, SAVE_ONLY]
