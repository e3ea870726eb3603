"""Which fields a person may set, to what, and how an override is stored."""

import json
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from copy import copy
from dataclasses import replace

from jobs.accounts.actors import Actor
from jobs.content import dates, numbers
from jobs.content.field_checks import fault_in
from jobs.content.fields import MAX_CHARACTERS, STANDARD_LABELS, is_internal, unix_lines
from jobs.content.paths import BadPath, clean_path
from jobs.engine import work
from jobs.errors import Refusal, did_you_mean
from jobs.models import Override, Page, sets
from jobs.models.event import Change
from jobs.planning.contract import pipeline_of
from jobs.planning.plan import Plan
from jobs.sdk.steps import EVERY_FIELD
from jobs.values import Fields, Unstorable, Value, as_text, is_blank, storable

MOST_CHOICES_NAMED = 10


def editable_fields(plan: Plan) -> list[str]:
    if plan.task:
        return plan.task.editable
    definition = plan.pipeline.definition
    names = [*STANDARD_LABELS, *definition.required, *definition.fields, *plan.fields()]
    names += [name for step in plan.pipeline.steps for name in step.reads if name != EVERY_FIELD]
    # Links are checked against what is live, so they are not for typing. The contract names them.
    fixed = ["links"] if "link" in definition.steps else []
    return [name for name in dict.fromkeys(names) if not is_internal(name) and name not in fixed]


def as_typed(plan: Plan, name: str, value: Value) -> Value:
    """Read the text of an input or a cell. A list is typed with a line for each item."""
    if isinstance(value, str) and isinstance(plan.fields().get(name), list):
        return [line.strip() for line in value.splitlines() if line.strip()]
    return value


def cleaned(plan: Plan, name: str, value: Value) -> Value:
    """Check a person's value, and return it as it will be stored.

    An override wins over every step's output, so it must be in its final form already.
    """
    _check_editable(plan, name)
    label = plan.label_of(name)
    if isinstance(value, str):
        value = unicodedata.normalize("NFC", unix_lines(value))
        value = value.lstrip("\n").rstrip() if name == "body" else value.strip()
        value = _of_its_kind(value, given := plan.source.get(name))
        may_be_empty = plan.chain and not value and not isinstance(given, bool)
        if (
            plan.task
            and isinstance(value, str)
            and isinstance(given, int | float)
            and not may_be_empty
        ):
            kind = "true or false" if isinstance(given, bool) else "a number such as 2.5"
            raise Refusal(f"“{label}” must be {kind}.", field=name)
    if not plan.task:
        value = _checked(plan, name, value)
    choices = dict(plan.chain.choices.get(name, ())) if plan.chain else {}
    if choices and as_text(value) not in choices:
        named = ", ".join(filter(None, list(choices)[:MOST_CHOICES_NAMED]))
        raise Refusal(f"“{label}” must be one of its choices, such as {named}.", field=name)
    if len(as_text(value)) > MAX_CHARACTERS:
        raise Refusal(f"“{label}” is longer than {MAX_CHARACTERS:,} characters.", field=name)
    try:
        value = storable("" if value is None else value)
        is_url = name == "path" and not plan.task
        return _path(plan, as_text(value)) if is_url else value
    except (Unstorable, BadPath) as error:
        raise Refusal(f"“{label}” {error}.", field=name) from error


def with_edits(plan: Plan, values: Fields, resets: Collection[str]) -> Plan:
    """Return the plan as it would be after these edits. Nothing is stored."""
    job = copy(plan.job)
    job.page = copy(job.page)
    overrides = {name: each for name, each in plan.overrides.items() if name not in resets}
    for name, value in values.items():
        value = cleaned(plan, name, value)
        overrides[name] = Override(field=name, value=value, source_digest=job.page.source_digest)
    if {*values, *resets} & set(plan.pipeline.definition.sensitive):
        job.page.edited_sensitively = True
    return replace(plan, job=job, pipeline=pipeline_of(job), overrides=overrides)


def made_by(actor: Actor, page: Page, value: Value, reason: str) -> dict[str, Value]:
    """Return the columns of an override that the actor makes now."""
    return {
        "value": value,
        "source_digest": page.source_digest,
        "author": actor.name,
        "reason": reason,
    }


def save_overrides(
    plan: Plan, actor: Actor, values: Fields, resets: Collection[str], reason: str
) -> list[Change]:
    """Apply values and resets to the plan and the database, and return the changes."""
    before, beneath, page = plan.fields(), plan.beneath(), plan.job.page
    derived = {name for step in plan.pipeline.steps for name in step.writes}
    changes = []
    for name in resets:
        _check_editable(plan, name)
        if plan.overrides.pop(name, None):
            work.set_override(plan.job, name, None, actor, reason)
            changes.append(Change(field=name, old=before[name], new=beneath.get(name)))
    for name, given in values.items():
        value, old = cleaned(plan, name, given), before.get(name)
        if name in resets:
            raise Refusal("Either reset this field or give it a value, not both.", field=name)
        # A derived value may be about to change, so asking for the present one is a change too.
        pins = name in derived and name not in plan.overrides and not is_blank(value)
        if not pins and (value == old or (is_blank(value) and is_blank(old))):
            continue
        columns = made_by(actor, page, value, reason) | {"replaced": beneath.get(name)}
        override = work.set_override(plan.job, name, columns, actor, reason)
        assert override
        plan.overrides[name] = override
        changes.append(Change(field=name, old=old, new=value))
    was = {"title": page.title, "edited_sensitively": page.edited_sensitively}
    page.title = page.title_from(plan.fields())
    if any(change["field"] in plan.pipeline.definition.sensitive for change in changes):
        page.edited_sensitively = True
    sets.change(page, (name for name, old in was.items() if getattr(page, name) != old))
    return changes


def _checked(plan: Plan, name: str, value: Value) -> Value:
    """Spell a date or a number as an import would, and refuse what the field may not hold."""
    definition, label = plan.pipeline.definition, plan.label_of(name)
    if name not in definition.fields:
        return value
    declared, rules = definition.fields[name], definition.source
    if declared.type in ("number", "date") and isinstance(value, str) and value:
        try:
            is_as_stored = declared.type == "number" and numbers.read(value, ".") == value
            mark = "." if is_as_stored else rules.decimal_mark
            is_date = declared.type == "date"
            spelt = dates.read(value, rules.date_order) if is_date else numbers.read(value, mark)
        except dates.Ambiguous as readings:
            raise Refusal(f"“{label}” could be {readings}.", field=name) from readings
        value = spelt or value
    if fault := fault_in(value, declared.check):
        raise Refusal(f"“{label}” {fault}", field=name)
    return value


def _of_its_kind(text: str, given: Value) -> Value:
    """Read the text as a number or a boolean if the source gave one.

    A form sends text, but a program that gave a number or a boolean needs one back.
    """
    if isinstance(given, int | float):
        with suppress(ValueError, RecursionError):
            value = json.loads(text)
            if isinstance(value, int | float) and isinstance(value, bool) == isinstance(
                given, bool
            ):
                return value
    return text


def _check_editable(plan: Plan, name: str) -> None:
    known = editable_fields(plan)
    if name in known:
        return
    if plan.task and name in plan.task.names:
        raise Refusal(f"“{plan.label_of(name)}” is read-only.", field=name)
    owner = "task" if plan.task else "page"
    raise Refusal(f"This {owner} has no field “{name}”.{did_you_mean(name, known)}", field=name)


def _path(plan: Plan, text: str) -> str:
    """Turn what was typed into a path. People paste whole addresses."""
    own = f"{plan.pipeline.site.base_url}/"
    path = clean_path(f"/{text.removeprefix(own)}" if text.startswith(own) else text)
    return path if path == plan.job.page.path else plan.pipeline.site.fit_path(path, plan.fields())
