"""How an action on one job is declared. Its API route, command and button are made from that."""

import inspect
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, update_wrapper
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, Concatenate, Generic, Literal, ParamSpec, get_args

from django.db import transaction
from pydantic import BaseModel, Field, ValidationError, create_model
from pydantic.fields import FieldInfo

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.models import Action, Job

P = ParamSpec("P")
Function = Callable[Concatenate[Actor, Job, P], Job]

Reason = Annotated[str, Field(description="goes on the record")]
Version = Annotated[int | None, Field(description="refuse if the job has changed since this one")]
ThreadId = Annotated[int, Field(description="its id, from the job's threads")]
INTERNAL = object()
"""In an argument's `Annotated`: only our own code may give it."""


@dataclass(frozen=True)
class Button:
    """An action's button.

    On the job's screen, one with `help` stands under "Other ways". One without leads.
    """

    label: str
    help: str = ""
    when: Callable[[Job], object] = lambda job: True
    screen: Literal["job", "page"] = "job"
    confirm: str = ""
    """The question before a step that cannot be taken back."""


@dataclass
class JobAction(Generic[P]):
    """An action on one job.

    Its arguments are those of its function, and its description is that function's docstring.
    """

    function: Function[P]
    name: str
    route: str
    ability: Ability
    event: Action
    raises_version: bool
    button: Button | None
    said: str

    def __post_init__(self) -> None:
        update_wrapper(self, self.function)

    def __call__(self, actor: Actor, job: Job, /, *args: P.args, **kwargs: P.kwargs) -> Job:
        actor.require(self.ability)
        with transaction.atomic():
            return self.function(actor, job, *args, **kwargs)

    @property
    def description(self) -> str:
        return inspect.getdoc(self.function) or ""

    @cached_property
    def arguments(self) -> type[BaseModel]:
        """Return what a request or a command may give, as a model that checks it."""
        _actor, _job, *given = inspect.signature(self.function).parameters.values()
        fields: dict[str, Any] = {
            each.name: (each.annotation, ... if each.default is each.empty else each.default)
            for each in given
            if INTERNAL not in get_args(each.annotation)
        }
        return create_model(f"{self.name}_arguments", **fields)

    def perform(self, actor: Actor, job: Job, sent: dict[str, Any]) -> Job:
        """Call the action with those values of a form that are its arguments."""
        try:
            arguments = dict(self.arguments.model_validate(sent))
        except ValidationError as error:
            raise Refusal("Choose one of the buttons.") from error
        action: Callable[..., Job] = self
        return action(actor, job, **arguments)


_declared: dict[str, JobAction[...]] = {}


def job_action(
    ability: Ability,
    event: Action,
    *,
    raises_version: bool = False,
    name: str = "",
    route: str | None = None,
    button: Button | None = None,
    said: str = "",
) -> Callable[[Function[P]], JobAction[P]]:
    """Declare an action, which then runs in a transaction and only for an actor with the ability.

    `event` is what it puts in the audit log. If it `raises_version`, forms that were opened before
    it are refused, with that event as the reason. The console says `said` once it is done.

    `name` is the value of its button, and `route` the end of its address in the API. Both come from
    the function's name, as its operation id always does. With "" it gets no route from here.
    """

    def declare(function: Function[P]) -> JobAction[P]:
        known_as = name or function.__name__
        address = function.__name__.replace("_", "-") if route is None else route
        action = JobAction(
            function, known_as, address, ability, event, raises_version, button, said
        )
        _declared[known_as] = action
        return action

    return declare


@cache
def job_actions() -> dict[str, JobAction[...]]:
    """Return every action on one job, by name."""
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        import_module(f"{__package__}.{module.name}")
    return dict(sorted(_declared.items()))


def offered_on(screen: str, actor: Actor, job: Job) -> list[tuple[str, Button]]:
    """Return the names and buttons of the actions that this screen offers on the job as it is."""
    return [
        (name, button)
        for name, action in job_actions().items()
        if (button := action.button) and button.screen == screen
        if actor.can(action.ability) and button.when(job)
    ]


def is_list(argument: FieldInfo) -> bool:
    return list[str] in (argument.annotation, *get_args(argument.annotation))
