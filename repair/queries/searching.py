"""What a search for jobs looks for besides their words: addresses, and the names of problems."""

import re
from urllib.parse import unquote

from django.db.models import Exists, OuterRef, Q

from jobs.db.searching import JsonHolds, holding
from jobs.models import Attempt, Override, Reservation
from jobs.sdk.codes import CATALOGUE
from jobs.values import clean_text

ADDRESS = re.compile(
    r"(?:(?:https?://[^/]*|[\w-]+(?:\.[\w-]+)+(?::\d+)?)(?=/))?([^?#]*/[^?#]*)", re.I
)
SHORTEST_NAME = 4
BEFORE_A_PATH = ("fetch", "brief", "draft", "validate", "enrich")


def path_in(word: str) -> str:
    """Return the path in a whole address or a part of one, or "" if the word is neither."""
    found = ADDRESS.match(word)
    return clean_text(unquote(found[1])).removesuffix("index.html") if found else ""


def wanting(path: str) -> Q:
    """Return the condition for open jobs that want a path which their pages do not have yet."""
    asked_for = Reservation.objects.filter(pk=OuterRef("failure__reservation_id"))
    worked_out = Attempt.objects.filter(
        holding("output__path", path, JsonHolds), job=OuterRef("pk")
    )
    typed = Override.objects.filter(
        holding("value", path, JsonHolds), page=OuterRef("page"), field="path"
    )
    either = Exists(asked_for.filter(holding("path", path))) | Exists(worked_out) | Exists(typed)
    # Before it is worked out, a path is most likely made of the words of the title.
    words = path.strip("/").rpartition("/")[2].removesuffix(".html").casefold().split("-")
    likely = Q(
        *(("words__contains", word) for word in words), step__in=BEFORE_A_PATH, page__path=""
    )
    return Q(either, closed_at=None) | (Q(likely, closed_at=None) if all(words) else Q())


def with_problem(text: str) -> Q:
    """Return the condition for jobs whose problem has a name that holds this text."""
    text = " ".join(text.casefold().replace("’", "'").split())
    named = [
        code for code, entry in CATALOGUE.items() if text in entry.label.casefold() or text == code
    ]
    return Q(code__in=named) if named and len(text) >= SHORTEST_NAME else Q()
