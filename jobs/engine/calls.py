"""Calls one step, and turns whatever it returns or raises into something that can be stored."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass, field

from django.db import OperationalError

from jobs.engine.leases import LeaseLost
from jobs.engine.time_limit import TimeUp, is_timed, time_limit
from jobs.models import Attempt, Failure, Job, Outcome
from jobs.pipelines.bound import BoundStep
from jobs.sdk import Outputs, StepContext, StepError
from jobs.sdk.context import Wish
from jobs.sdk.secrets import redact_value
from jobs.sdk.steps import checked_outputs
from jobs.values import Fields


class Interrupted(BaseException):
    """Raised when the job changed under a step that had not acted yet."""


@dataclass(eq=False)
class Call:
    """One attempt, from before its step starts until it is on record."""

    step: BoundStep
    attempt: Attempt
    input: Fields
    output: Fields = field(default_factory=dict)
    error: StepError | None = None
    traceback: str = ""
    on_record: list[Callable[[Job], None]] = field(default_factory=list)
    wish: Wish | None = None
    failure: Failure | None = None

    @property
    def succeeded(self) -> bool:
        return self.attempt.outcome == Outcome.SUCCEEDED

    def fail(self, error: StepError) -> None:
        self.error, self.attempt.outcome = error, Outcome.FAILED

    def execute(self, context: StepContext, *, unsettled: bool) -> None:
        """Run the step under its time limit, and keep its outputs or its error.

        `unsettled` says that the step's last outcome is unknown, and it is unsafe to repeat.
        """
        try:
            with time_limit(self.step.time_limit):
                outputs = self._reconcile(context) if unsettled else None
                if outputs is None:
                    unsettled = False
                    outputs = self.step.declared.run(context)
            self.output = self._checked(outputs)
            self.attempt.outcome = Outcome.SUCCEEDED
        except Interrupted:
            self.attempt.outcome = Outcome.INTERRUPTED
        except (LeaseLost, KeyboardInterrupt):
            raise
        except BaseException as raised:  # A step that calls sys.exit() has failed too.
            if isinstance(raised, TimeUp) and is_timed():
                raise  # It is for the step that is previewing this one.
            error = self._classified(raised)
            error.uncertain = error.uncertain or unsettled
            self.fail(error)
            self.output = self._partial(error)
            if error is not raised or raised.__cause__:
                self.traceback = "".join(traceback.format_exception(raised))

    def _reconcile(self, context: StepContext) -> Outputs | None:
        if context.repeat_allowed:
            return None
        if self.step.declared.reconcile is None:
            message = f"“{self.step.label}” was cut off, and may or may not have done its work."
            raise StepError("outcome_unknown", message)
        return self.step.declared.reconcile(context)

    def _checked(self, outputs: object) -> Fields:
        checked: Fields = redact_value(checked_outputs(outputs, self.step.label, self.step.writes))
        return checked

    def _partial(self, error: StepError) -> Fields:
        try:
            return self._checked(error.partial)
        except StepError:
            return {}

    def _classified(self, raised: BaseException) -> StepError:
        """Turn an exception into a `StepError`.

        What a step did not classify itself may have struck after its outside write.
        """
        label = f"“{self.step.label}”"
        match raised:
            case StepError():
                return raised
            case TimeUp():
                code = "timeout"
                message = f"{label} was stopped at its limit of {self.step.time_limit:g} seconds."
            case TimeoutError():
                code, message = "timeout", f"{label} got no answer in time."
            case ConnectionRefusedError():
                code, message = "dependency_unavailable", f"{label} could not reach a service."
            case ConnectionError():
                code, message = "connection_lost", f"{label} lost its connection."
            case OperationalError():
                code, message = "lock_contention", f"{label} had to give way in the database."
            case _:
                code, message = "unknown_error", f"{label} stopped on an unexpected error."
        return StepError(code, message, uncertain=True)
