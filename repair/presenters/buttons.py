"""The buttons of the job page's form. The first is the main one."""

from dataclasses import dataclass

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.models import Scope, Stage, State
from jobs.pipelines.bound import step_label
from jobs.planning.plan import Plan


@dataclass(frozen=True)
class Button:
    value: str
    label: str
    help: str = ""


SAVE = Button("save", "Save only", "Keep your edits and start no new run.")
PAUSE = Button("pause", "Pause", "Hold it until someone resumes it.")
BLOCK = Button("block", "Block", "Mark it on the board as held up by something else.")
ABANDON = Button("abandon", "Abandon", "Close it for good. Nothing is deleted.")
WHOLE_JOB = Button(Scope.JOB, "Re-run the whole job", "Every step afresh. People's edits are kept.")


def buttons_for(plan: Plan, actor: Actor, *, edited: bool) -> list[Button]:
    job, save = plan.job, Button("save", "Save")
    if job.blocked:
        unblock = Button("unblock", "Unblock")
        return [save, unblock, ABANDON] if edited else [unblock, ABANDON]
    if job.parked_at == Stage.PROPOSED:
        accept = [Button("accept", "Accept the proposal")] if actor.can(Ability.MANAGE) else []
        return [*([save, *accept] if edited else [*accept, save]), BLOCK, ABANDON]
    if job.is_being_written:
        send = Button(Scope.ONWARD, "Save and send for checks" if edited else "Send for checks")
        written = job.parked_at == Stage.DRAFT_READY
        return [*([send, save] if written and not edited else [save, send]), BLOCK, ABANDON]

    verb = "resume" if job.state == State.PAUSED else "re-run"
    label = f"Save and {verb}" if edited else verb.capitalize()
    onward = plan.rerun(Scope.ONWARD)
    buttons = [Button(Scope.ONWARD, f"{label} from {onward[0].label}" if onward else label)]
    if plan.rerun(Scope.STEP):
        one_step = f"Re-run as far as {step_label(job.step)}"
        buttons.append(Button(Scope.STEP, one_step, "Then stop, so that you can look."))
    return [*buttons, WHOLE_JOB, SAVE, *([PAUSE] * (job.state != State.PAUSED)), BLOCK, ABANDON]
