"""Works out, for stored pages, what each write now records."""

import json
from collections.abc import Iterator
from typing import Any

from django.apps.registry import Apps
from django.db import migrations
from django.db.models import F
from django.utils import timezone


def _value(apps: Apps, packed: Any) -> Any:
    if not isinstance(packed, dict):
        return packed
    blob = apps.get_model("jobs", "Blob").objects.filter(pk=packed["blob"]).first()
    return json.loads(blob.content) if blob else None


def _links(apps: Apps) -> Iterator[Any]:
    """Yield the related links of live pages. Those that lead nowhere are due to be mended."""
    pages, link = apps.get_model("jobs", "Page").objects, apps.get_model("jobs", "PageLink")
    held = apps.get_model("jobs", "Reservation").objects.filter(released_at=None)
    moved = dict(held.exclude(url="").values_list("url", "page"))
    for page_id, spellings in held.exclude(spellings={}).values_list("page", "spellings"):
        moved |= dict.fromkeys(spellings.values(), page_id)
    listed = dict(pages.filter(visibility="published").values_list("url", "id"))
    hidden = dict(pages.exclude(url="").exclude(visibility="published").values_list("url", "id"))
    live = apps.get_model("jobs", "Revision").objects.filter(
        number=F("page__live_revision"), page__visibility__in=["published", "unlisted"]
    )
    # An adopted post was never sent the links that its revision names.
    sent = live.exclude(job__events__action="adopted")
    for page_id, content in sent.values_list("page", "content").iterator():
        for url in _value(apps, content.get("links")) or []:
            target = listed.get(url) or hidden.get(url) or moved.get(url)
            due_at = None if url in listed else timezone.now()
            yield link(page_id=page_id, url=url, target_id=target, due_at=due_at)


def note_links(apps: Apps, schema_editor: object) -> None:
    apps.get_model("jobs", "PageLink").objects.bulk_create(_links(apps), batch_size=500)


def note_spellings(apps: Apps, schema_editor: object) -> None:
    """Give each held path the other cases in which its page has been published at it."""
    revisions = apps.get_model("jobs", "Revision").objects
    held = apps.get_model("jobs", "Reservation").objects.filter(released_at=None, kind="path")
    events = apps.get_model("jobs", "Event").objects.filter(action="published")
    for each in list(held.filter(page__last_revision__gt=1).exclude(status="reserved")):
        details = events.filter(job__page=each.page_id).values_list("detail", flat=True)
        urls = {detail["revision"]: detail["url"] for detail in details}
        for revision in revisions.filter(page=each.page_id, number__in=urls):
            content = revision.content
            paths = dict.fromkeys(_value(apps, content["aliases"]) or [], "")
            paths[_value(apps, content["path"]) or ""] = urls[revision.number]
            for path, url in paths.items():
                if path != each.path and path.casefold() == each.key:
                    each.spellings[path] = url
        if each.spellings:
            each.save(update_fields=["spellings"])


def note_what_to_look_at(apps: Apps, schema_editor: object) -> None:
    withdrawn = apps.get_model("jobs", "Page").objects.filter(visibility="withdrawn")
    withdrawn.update(check_at=timezone.now())
    for finding in list(apps.get_model("jobs", "Finding").objects.all()):
        if all(each["subject"] in finding.dismissed for each in finding.problems):
            finding.heeded = False
            finding.save(update_fields=["heeded"])


class Migration(migrations.Migration):
    dependencies = [("jobs", "0004_page_links_and_spellings")]

    operations = [
        migrations.RunPython(note_spellings, migrations.RunPython.noop),
        migrations.RunPython(note_links, migrations.RunPython.noop),
        migrations.RunPython(note_what_to_look_at, migrations.RunPython.noop),
    ]
