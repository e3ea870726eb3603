"""Gives a job its key, its title and its link."""

import logging
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from mendery_client import canvas
from mendery_client.descriptions import Naming
from mendery_client.fields import Field
from mendery_client.form import Form
from mendery_client.runs import Run
from mendery_client.words import digest, label_of, storable, task_label, words_of

logger = logging.getLogger("mendery_client")

IDS = {"id", "pk", "uuid", "slug", "sku", "url", "path", "key"}
TITLES = ("title", "headline", "subject", "name", "topic")
LONGEST_KEY, MOST_NAMED = 400, 3


def key_of(form: Form, run: Run) -> tuple[str, str]:
    """Return the key, and the variant that tells this work from other work with that key."""
    chosen = _named(form.description.key, form)
    first, later = run.trail.work or work_of(run)
    # A key that the team chose stands for the first task's arguments, which may then differ.
    variant = digest([run.names, later, first if run.trail.left_out or not chosen else None])
    key = chosen or (str(form.record) if form.record else _default_key(form, run.task))
    if len(key) > LONGEST_KEY:
        key = f"{key[: LONGEST_KEY - 9]} {digest(key)[:8]}"
    return storable(" ".join(key.split())), variant


def work_of(run: Run) -> list[str]:
    """Hash the arguments of a chain's first task, and those that only later tasks were given."""
    first, *later = (
        [*each["args"], *(value for _, value in sorted(each["kwargs"].items()))]
        for each in canvas.tasks_of(run.trail.start or run.steps)
    )
    own = [[value for value in values if value not in first] for values in later]
    return [digest(first)[:16], digest(list(filter(None, own)))[:16]]


def title_of(form: Form, run: Run) -> str:
    if title := _named(form.description.title, form):
        return title
    if form.row is not None and type(form.row).__str__.__qualname__ != "Model.__str__":
        return _named("{record}", form)
    fields = _short_fields(form)
    found = (each for name in TITLES for each in fields if words_of(str(each.path[-1])) == [name])
    return next((str(each.value) for each in found), key_of(form, run)[0])


def link_of(form: Form) -> str:
    link = _named(form.description.link, form)
    if link and (urlsplit(link).scheme not in ("http", "https") or not urlsplit(link).hostname):
        logger.error("A job's link must be a whole web address, so %r is left out.", link)
        return ""
    return link.replace(" ", "%20") if len(link) <= 1500 else ""


def _named(naming: Naming, form: Form) -> str:
    names: Mapping[str, Any] = form.arguments.defaults | form.arguments.given
    if form.row is not None:
        names = {"record": form.row, **names}
    try:
        return str(naming(names) if callable(naming) else naming.format_map(names)).strip()
    except Exception as error:
        logger.warning("%r gave no text for a job, so the default is used: %r", naming, error)
        return ""


def _default_key(form: Form, task: str) -> str:
    """Name what the task works on, such as "Article 12", or else its first arguments."""
    fields = [each for each in _short_fields(form) if not each.of_record]
    if ids := [each for each in fields if IDS & set(words_of(str(each.path[-1]))[-1:])]:
        nearest = [each for each in ids if len(each.path) == min(len(e.path) for e in ids)]
        return ", ".join(f"{_thing(each, task)} {each.value}" for each in nearest[:MOST_NAMED])
    values = ", ".join(storable(str(each.value), 60) for each in fields[:MOST_NAMED])
    return f"{task_label(task)}: {values}" if values else task_label(task)


def _thing(field: Field, task: str) -> str:
    *thing, last = words_of(str(field.path[-1]))
    if last not in ("id", "pk", "uuid"):
        return label_of(str(field.path[-1]))
    parent = field.path[-2] if len(field.path) > 1 else task_label(task)
    return label_of(" ".join(thing) or str(parent))


def _short_fields(form: Form) -> list[Field]:
    fields = (
        each for each in form.fields.values() if not isinstance(each.value, bool | list | dict)
    )
    return [each for each in fields if each.value not in (None, "") and len(str(each.value)) < 300]
