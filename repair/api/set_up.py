"""Routes for leads and engineers: pipelines, holds, users and tokens."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any, Literal

from django.http import HttpRequest

from jobs.accounts.models import Token, User
from jobs.accounts.roles import Ability, Role
from jobs.errors import NotFound
from jobs.values import clean_text, stored_as
from repair.actions.apply import apply
from repair.actions.edit_pipeline import Edit, edit_pipeline, effect_of
from repair.actions.hold import hold, release_hold
from repair.actions.passwords import invite
from repair.actions.remove_pipeline import remove_pipeline
from repair.actions.save_user import save_user
from repair.actions.tokens import revoke_token
from repair.api.acting import Reasoned, Versioned
from repair.api.base import actor_of, api, replies
from repair.api.schemas import Done, Open
from repair.queries.lookups import dependency_named, pipeline_named, user_named

Reply = dict[str, Any]
Holdable = Literal["pipelines", "dependencies"]
FINDERS: dict[str, Callable[[str], Any]] = {
    "pipelines": pipeline_named,
    "dependencies": dependency_named,
}


class Configuration(Reasoned):
    document: dict[str, Any]


class PipelineEdit(Versioned):
    templates: dict[str, str] | None = None
    required: list[str] | None = None
    limits: dict[str, dict[str, int]] | None = None
    fields: dict[str, dict[str, Any]] | None = None
    markup: dict[str, Any] | None = None
    seo: bool | None = None
    copy_images: str | None = None
    dry_run: bool = False


class Account(Reasoned):
    roles: list[Role]
    email: str | None = None
    active: bool = True
    password: str | None = None


class Invited(Open):
    link: str
    mailed: bool


def _post(path: str) -> Callable[[Any], Any]:
    return api.post(path, response=replies(Done), tags=["set-up"])


@_post("apply")
def apply_document(request: HttpRequest, body: Configuration) -> Reply:
    """Do what `mendery apply` does, with the file's tables as JSON."""
    saved = apply(actor_of(request), stored_as(body.document, "The document"), reason=body.reason)
    changed = [f"{kind} {name}" for (kind, name), differs in saved.items() if differs]
    return {"message": f"Saved: {', '.join(changed)}." if changed else "Nothing changed."}


@_post("pipelines/{name}/edit")
def edit(request: HttpRequest, name: str, body: PipelineEdit) -> Reply:
    """Replace templates or checks. With `dry_run`, only try them on the failed jobs."""
    actor, pipeline = actor_of(request), pipeline_named(name)
    change = Edit(**{part.name: getattr(body, part.name) for part in fields(Edit)})
    if body.dry_run:
        effect = effect_of(actor, pipeline, change)
        tried = f"{effect.passing} of {len(effect.tried)} tried would pass"
        return {"message": f"{tried}; {effect.failed} have failed."}
    edit_pipeline(actor, pipeline, change, reason=body.reason, version=body.version)
    return {"message": f"Saved {pipeline_named(name).current}."}


@_post("pipelines/{name}/remove")
def remove(request: HttpRequest, name: str, body: Reasoned) -> Reply:
    remove_pipeline(actor_of(request), pipeline_named(name), reason=body.reason)
    return {"message": f"{name} is removed."}


@_post("holds/{kind}/{name}")
def put_on_hold(request: HttpRequest, kind: Holdable, name: str, body: Reasoned) -> Reply:
    hold(actor_of(request), FINDERS[kind](name), reason=body.reason)
    return {"message": f"{name} is on hold."}


@_post("holds/{kind}/{name}/release")
def take_off_hold(request: HttpRequest, kind: Holdable, name: str, body: Reasoned) -> Reply:
    release_hold(actor_of(request), FINDERS[kind](name), reason=body.reason)
    return {"message": f"{name} is released."}


@_post("users/{name}")
def save_account(request: HttpRequest, name: str, body: Account) -> Reply:
    """Add or change a user."""
    name = clean_text(name)
    user = User.objects.filter(username=name).first() or User(username=name)
    user.is_active = body.active
    user.email = user.email if body.email is None else clean_text(body.email)
    password = body.password and clean_text(body.password)
    save_user(actor_of(request), user, roles=body.roles, password=password, reason=body.reason)
    return {"message": f"{name} is saved."}


@api.post("users/{name}/invite", response=replies(Invited), tags=["set-up"])
def invite_user(request: HttpRequest, name: str, body: Reasoned) -> Reply:
    """Make a link by which a user chooses a password. It is mailed too, if it can be."""
    actor = actor_of(request)
    actor.require(Ability.OPERATE)  # Before the name is looked up.
    invitation = invite(actor, user_named(name), reason=body.reason)
    return {"link": invitation.link, "mailed": invitation.mailed}


@_post("tokens/{start}/revoke")
def revoke(request: HttpRequest, start: str, body: Reasoned) -> Reply:
    """Revoke a token, named by its first ten characters."""
    token = Token.objects.filter(start=clean_text(start), revoked_at=None).first()
    if token is None:
        raise NotFound("No token in use starts so.")
    revoke_token(actor_of(request), token, reason=body.reason)
    return {"message": f"{token} is revoked."}
