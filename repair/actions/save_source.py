"""Sets where a pipeline's rows are pulled from, and who wins when they change."""

from contextlib import suppress

import httpx
from django.db import transaction

from jobs import addresses
from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import NotAllowed, Refusal
from jobs.models import Action, Pipeline, Site
from jobs.models.event import changes_between
from jobs.pipelines.explain import parse
from jobs.pipelines.source import SourceRules
from jobs.values import Fields
from repair.actions import set_up
from repair.actions.base import checked_reason
from repair.actions.import_pages import check_has_pages
from repair.actions.save_pipeline import store_pipeline

OPEN_TO_LEADS = ("url", "every_hours", "gone", "wins")


def source_of(pipeline: Pipeline) -> Fields:
    return {"gone": "ask", **pipeline.definition.get("source", {})}


def save_source(
    actor: Actor,
    pipeline: Pipeline,
    table: Fields,
    *,
    reason: str,
    credential: str = "",
    forget_credential: bool = False,
    seen: Fields | None = None,
) -> bool:
    """Replace a pipeline's `source` table, and say whether anything changed."""
    actor.require(Ability.MANAGE)
    check_has_pages(pipeline)
    reason, credential = checked_reason(reason), set_up.checked_credential(credential)
    subject, rules = (
        f"pipeline {pipeline}",
        parse(SourceRules, table, f"pipeline.{pipeline}.source"),
    )
    if credential and not rules.url:
        raise Refusal("A credential needs the address that it is for.", field="url")
    if rules.url and rules.url != source_of(pipeline).get("url"):
        _check_is_reachable(rules)
    with transaction.atomic():
        Site.objects.select_for_update(no_key=True).get(pk=pipeline.site_id)
        pipeline = Pipeline.objects.select_for_update(no_key=True).get(pk=pipeline.pk)
        set_up.check_as_seen(subject, before := source_of(pipeline), seen)
        set_up.check_may_change(actor, edits := changes_between(before, table), OPEN_TO_LEADS)
        if rules.secret_env and rules.url != before.get("url") and not actor.can(Ability.OPERATE):
            message = "Its credential is the server's, so only an engineer can change its address."
            raise NotAllowed(message, field="url")
        if edits:
            store_pipeline(actor, pipeline.name, pipeline.definition | {"source": table}, reason)
        address, forget = rules.url or "", forget_credential
        if typed := set_up.settle_credential(actor, subject, address, credential, forget=forget):
            set_up.log_saved(Action.PIPELINE_SAVED, actor, subject, reason, typed)
    return bool(edits or typed)


def _check_is_reachable(rules: SourceRules) -> None:
    """Say now what each pull would say of a private address."""
    try:
        with suppress(addresses.NoSuchHost, httpx.ConnectError, httpx.InvalidURL):
            addresses.addresses_of(httpx.URL(rules.url or ""), rules.allow_hosts)
    except addresses.Private:
        message = "That is a private address. An engineer must allow its host first."
        raise NotAllowed(message, field="url") from None
