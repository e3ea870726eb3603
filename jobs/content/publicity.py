"""Reads what a source says on whether a page is public, in the words of those who export it."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import PurePosixPath

from django.utils import timezone

from jobs.content import dates
from jobs.content.encoded import is_spreadsheet_error
from jobs.content.fields import default_label, field_name
from jobs.values import Fields, Value, as_text

YES = {"true", "yes", "y", "1", "x", "on", "✓", "✔", "wahr", "vrai", "verdadero", "vero", "waar"}
NO = {"false", "no", "n", "0", "off", "falsch", "faux", "falso", "onwaar", "☐", "✗", "not yet"}
NOT_PUBLIC = {
    *("draft", "drafts", "drafting", "auto_draft", "pending", "pending_review", "private"),
    *("trash", "trashed", "inherit", "archived", "archive", "unlisted", "unpublished", "hidden"),
    *("not_published", "do_not_publish", "inactive", "disabled", "deleted", "offline", "expired"),
    *("review", "in_review", "needs_review", "under_review", "in_progress", "wip", "todo", "to_do"),
    *("idea", "on_hold", "hold", "embargo", "embargoed", "rejected", "internal", "confidential"),
    *("protected", "password_protected", "members", "paid", "tiers", "sent"),
    *("pitch", "outline", "writing", "not_started", "not_ready", "awaiting_approval"),
}
NOT_PUBLIC_IN_A_PHRASE = {
    "draft",
    "review",
    "entwurf",
    "brouillon",
    "borrador",
    "bozza",
    "rascunho",
}
GHOST_SEGMENT = re.compile(r"(status|tier|product|label):")
TO_COME = {"future", "scheduled"}
STATUSES = {
    *("status", "post_status", "wp_post_status", "page_status", "product_status", "state"),
    *("publish_status", "publishing_status", "publication_status", "visibility"),
    "visibility_in_catalog",
}
HIDE_IF_SET = {
    *("draft", "is_draft", "isdraft", "private", "is_private", "hidden", "is_hidden", "headless"),
    *("unpublished", "archived", "deleted", "trashed", "email_only", "do_not_publish"),
    *("protected", "password_protected"),
}
HIDE_UNLESS_SET = {
    *("published", "is_published", "publish", "public", "is_public", "visible", "live"),
    *("active", "is_active", "published_on_online_store"),
}
WOOCOMMERCE = {"-1", "2"}  # Its draft and its private product, in "Published".
PASSWORDS = {"password", "post_password"}
BUILD_OPTIONS = {"build"}  # Hugo's, with or without the underscore.
BEGINNINGS = {
    *("date", "publish_date", "publishdate", "published_at", "published_date", "date_published"),
    *("publishedat", "pubdate", "pub_date", "post_date", "post_date_gmt", "published"),
    *("publish_at", "publish_on", "scheduled_at", "embargo", "embargo_until"),
    *("go_live", "go_live_date"),
}
ENDS = {
    *("expirydate", "expiry_date", "expiry", "expires", "expires_at", "expiration_date"),
    *("unpublishdate", "unpublish_date", "unpublish_at"),
}
UNDECIDED = {"tbc", "tbd", "tba", "soon", "later"}
YEAR, UNIX_TIME = re.compile(r"\b(?:19|2\d)\d\d\b"), re.compile(r"(\d{10})(\d{3})?")
FOLDER = "folder"
FOLDERS = {"_drafts", "drafts", "_draft", "_private", "_trash", "_unpublished"}
MARKS = STATUSES | HIDE_IF_SET | HIDE_UNLESS_SET | PASSWORDS | BUILD_OPTIONS | BEGINNINGS | ENDS


@dataclass(frozen=True)
class Mark:
    field: str
    said: str
    """Why it is not public, as a clause."""


@dataclass(frozen=True)
class Publicity:
    marks: tuple[Mark, ...] = ()
    begins: datetime | None = None
    """When it may go live, if that is still to come."""
    begins_by: str = ""
    ends: datetime | None = None


def publicity_of(fields: Fields, data: Collection[str]) -> Publicity:
    """Read a page's marks. The fields in `data` are none, whatever they are called."""
    given = {name: fields[name] for name in sorted(MARKS & fields.keys()) if name not in data}
    file, now = as_text(fields.get("_file")), timezone.now()
    if not (given or file):
        return Publicity()
    starts, ends = _moments(given, BEGINNINGS), _moments(given, ENDS)
    if not starts and "date" not in data and (named := dates.moment_in_name(file)):
        starts = [(datetime.fromisoformat(named), "date")]
    marks = [mark for name, value in given.items() for mark in _marks(name, value, bool(starts))]
    marks += [Mark(name, f"it expired on {at.day} {at:%B %Y}") for at, name in ends if at <= now]
    for folder in PurePosixPath(file).parent.parts if FOLDER not in data else ():
        if folder.lower() in FOLDERS:
            marks.append(Mark("", f"it is in the folder {folder}"))
    marks += _unreadable(given, now)
    if FOLDER not in data and re.match(r"_(?!index\.)", PurePosixPath(file).name):
        marks.append(Mark("", "its file's name starts with _"))
    begins, name = max(((at, name) for at, name in starts if at > now), default=(None, ""))
    return Publicity(tuple(marks), begins, name, min((at for at, _ in ends), default=None))


def _marks(name: str, value: Value, has_a_date: bool) -> Iterator[Mark]:
    text, label = as_text(value).strip(), default_label(name)
    word, flag = field_name(text), text.lower().removeprefix("'").removesuffix(".0")
    is_status = name in STATUSES or name in HIDE_UNLESS_SET
    if name in PASSWORDS and text:
        yield Mark(name, "it has a password")
    elif name in BUILD_OPTIONS and isinstance(value, dict):
        if (render := as_text(value.get("render")).lower()) in ("never", "link", "false"):
            yield Mark(name, f"its build options say “render: {render}”")
    elif name in HIDE_IF_SET and (flag in YES or word == name):
        yield Mark(name, "it is marked as a draft" if "draft" in name else f"“{label}” is set")
    elif name in HIDE_UNLESS_SET and (flag in NO or flag in WOOCOMMERCE):
        yield Mark(name, f"“{label}” is “{text}”")
    elif is_status and _says_not_public(text):
        yield Mark(name, f"“{label}” is “{text[:40]}”")
    elif is_status and word in TO_COME and not has_a_date:
        yield Mark(name, f"“{label}” is “{text}”, and it has no date")


def _says_not_public(status: str) -> bool:
    word = field_name(status)
    is_named = word in NOT_PUBLIC or not NOT_PUBLIC_IN_A_PHRASE.isdisjoint(word.split("_"))
    return is_named or is_spreadsheet_error(status) or bool(GHOST_SEGMENT.match(status))


def _unreadable(given: Fields, now: datetime) -> Iterator[Mark]:
    """Yield the dates that cannot be read, and that may hold the page back for all we know."""
    for name in (name for name in given if name in BEGINNINGS or name in ENDS):
        text = as_text(given[name]).strip()
        with suppress(dates.Ambiguous):  # The import has a person read that.
            if dates.read(text):
                continue
            years, unix = [int(year) for year in YEAR.findall(text)], UNIX_TIME.fullmatch(text)
            years += [datetime.fromtimestamp(int(unix[1]), now.tzinfo).year] if unix else []
            may_hold = (y <= now.year if name in ENDS else y >= now.year for y in years)
            if any(may_hold) or (name in BEGINNINGS and text.lower() in UNDECIDED):
                said = f"“{default_label(name)}” is “{text[:40]}”, not a date such as 2027-03-31"
                yield Mark(
                    name, f"{said}, and may be {'past' if name in ENDS else 'still to come'}"
                )


def _moments(given: Fields, names: set[str]) -> list[tuple[datetime, str]]:
    found = ((dates.moment_of(as_text(given[name])), name) for name in given if name in names)
    return [(datetime.fromisoformat(moment), name) for moment, name in found if moment]
