"""The buttons of the job page's form. The first is the main one."""

from jobs.accounts.actors import Actor
from jobs.models import Scope, Stage, State
from jobs.pipelines.bound import step_label
from jobs.planning.plan import Plan
from repair.actions.declaration import Button, offered_on

Buttons = list[tuple[str, Button]]
"""Each with the value that it sends."""

SAVE = "save", Button("Save")
SAVE_ONLY = "save", Button("Save only", "Keep your edits and start no new run.")
WHOLE_JOB = Scope.JOB, Button("Re-run the whole job", "Every step afresh. People's edits are kept.")


def buttons_for(plan: Plan, actor: Actor, *, edited: bool) -> Buttons:
    """Return the form's own buttons and the declared actions', with what cannot be undone last."""
    declared = sorted(offered_on("job", actor, plan.job), key=lambda pair: bool(pair[1].confirm))
    if plan.job.may_run():
        return [*_ways_to_run(plan, edited=edited), *declared]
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
