"""Routes for leads and engineers: sites, pipelines, routing, channels, holds and accounts."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any, Literal

from django.http import HttpRequest

from jobs.accounts.models import Token, User
from jobs.accounts.roles import Ability, Role
from jobs.errors import NotFound
from jobs.models import Channel, Site
from jobs.values import clean_text, stored_as
from repair.actions.apply import apply
from repair.actions.edit_pipeline import Edit, edit_pipeline
from repair.actions.hold import hold, release_hold
from repair.actions.passwords import invite
from repair.actions.remove_pipeline import remove_pipeline
from repair.actions.save_channel import save_channel, try_channel
from repair.actions.save_rule import save_rule
from repair.actions.save_site import save_site, try_site
from repair.actions.save_source import save_source, source_of
from repair.actions.save_team import save_team
from repair.actions.save_user import save_user
from repair.actions.tokens import revoke_token
from repair.actions.try_pipeline import effect_of, unknown_fields
from repair.api.acting import Reasoned, Versioned
from repair.api.base import Body, actor_of, api, replies
from repair.api.schemas import Done, Open
from repair.queries.lookups import channel_named, dependency_named, pipeline_named, user_named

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
    label: str | None = None
    key: str | None = None
    site_fields: dict[str, str] | None = None
    gates: list[str] | None = None
    reviewers: dict[str, list[str]] | None = None
    review_sample: int | None = None
    dry_run: bool = False


class Table(Reasoned):
    definition: dict[str, Any]


class SiteTrial(Body):
    definition: dict[str, Any] = {}
    credential: str = ""


class WithCredential(Table):
    credential: str = ""
    forget_credential: bool = False


class Tried(Open):
    notes: list[str]
    fault: str | None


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
    document, notes = stored_as(body.document, "The document"), list[str]()
    saved = apply(actor_of(request), document, reason=body.reason, tell=notes.append)
    changed = [f"{kind} {name}" for (kind, name), differs in saved.items() if differs]
    said = f"Saved: {', '.join(changed)}." if changed else "Nothing changed."
    return {"message": " ".join([said, *notes])}


@_post("sites/{name}/save")
def save_a_site(request: HttpRequest, name: str, body: WithCredential) -> Reply:
    """Add a site, or change the keys that are given. `credential` is stored encrypted."""
    name, table = _over_stored(Site, name, body.definition)
    given = body.dict(exclude={"definition"})
    return _said(name, changed=save_site(actor_of(request), name, table, **given))


@api.post("sites/{name}/test", response=replies(Tried), tags=["set-up"])
def test_a_site(request: HttpRequest, name: str, body: SiteTrial) -> Reply:
    """Test the connection, with any keys that are given. Nothing is saved."""
    name, table = _over_stored(Site, name, body.definition)
    trial = try_site(actor_of(request), name, table, credential=body.credential)
    return {"notes": [note.text for note in trial.notes], "fault": trial.fault or None}


@_post("channels/{name}")
def save_a_channel(request: HttpRequest, name: str, body: WithCredential) -> Reply:
    """Add a channel, or change the keys that are given. Slack's address is its `credential`."""
    name, table = _over_stored(Channel, name, body.definition)
    given = body.dict(exclude={"definition"})
    return _said(name, changed=save_channel(actor_of(request), name, table, **given))


@_post("channels/{name}/test")
def test_a_channel(request: HttpRequest, name: str) -> Reply:
    actor_of(request).require(Ability.MANAGE)
    try_channel(actor_of(request), channel_named(name))
    return {"message": f"A test message has gone to {name}."}


@_post("teams/{name}")
def save_a_team(request: HttpRequest, name: str, body: Table) -> Reply:
    name, table = clean_text(name), stored_as(body.definition, "The team")
    return _said(name, changed=save_team(actor_of(request), name, table, reason=body.reason))


@_post("rules/{name}")
def save_a_rule(request: HttpRequest, name: str, body: Table) -> Reply:
    """Add a rule, or replace the whole of one."""
    name, table = clean_text(name), stored_as(body.definition, "The rule")
    return _said(name, changed=save_rule(actor_of(request), name, table, reason=body.reason))


def _over_stored(model: type[Site | Channel], name: str, given: Reply) -> tuple[str, Reply]:
    stored = model._default_manager.filter(name=(name := clean_text(name))).first()
    return name, (stored.definition if stored else {}) | stored_as(given, "The definition")


def _said(name: str, *, changed: bool) -> Reply:
    return {"message": f"{name} is saved." if changed else "Nothing changed."}


@_post("pipelines/{name}/edit")
def edit(request: HttpRequest, name: str, body: PipelineEdit) -> Reply:
    """Replace parts of a pipeline. With `dry_run`, only try that on its jobs and pages."""
    actor, pipeline = actor_of(request), pipeline_named(name)
    change = Edit(**{part.name: getattr(body, part.name) for part in fields(Edit)})
    if body.dry_run:
        effect = effect_of(actor, pipeline, change)
        tried = f"{effect.passing} of {len(effect.tried)} tried would pass"
        live = f"{len(effect.changing)} would change and {len(effect.stopping)} would stop"
        said = [f"{tried}; {effect.failed} have failed.", *effect.warnings, *effect.notes]
        said += [f"Of {len(effect.live_tried)} live pages, {live}."] if effect.live else []
        return {"message": " ".join(said)}
    edit_pipeline(actor, pipeline, change, reason=body.reason, version=body.version)
    saved = pipeline_named(name)
    return {"message": " ".join([f"Saved {saved.current}.", *unknown_fields(saved)])}


@_post("pipelines/{name}/source")
def save_its_source(request: HttpRequest, name: str, body: WithCredential) -> Reply:
    """Change the keys of a pipeline's `source` that are given. A null removes one."""
    actor_of(request).require(Ability.MANAGE)
    pipeline, given = pipeline_named(name), body.dict(exclude={"definition"})
    merged = {**source_of(pipeline), **stored_as(body.definition, "The source")}
    table = {key: value for key, value in merged.items() if value is not None}
    return _said(pipeline.name, changed=save_source(actor_of(request), pipeline, table, **given))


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
    actor.require(Ability.MANAGE)  # Before the name is looked up.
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
