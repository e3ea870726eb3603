"""The first draft of a pipeline for an uploaded file."""

from itertools import count
from pathlib import Path
from typing import Any

from jobs.intake.guessing import guess
from jobs.models import Pipeline, Site, Upload
from repair.actions.start_pipeline import name_for


def first_guess(upload: Upload, path: Path) -> dict[str, Any]:
    """Return the upload's `draft` and `reading`. What a person has said so far stays."""
    guessed = guess(path, upload.reading.get("sheet", ""))
    only, *others = [*Site.objects.taking_pages().values_list("name", flat=True)[:2], ""]
    draft = {"label": _free_label(path), "site": "" if others[1:] else only} | upload.draft
    draft |= {"key": guessed.key, "required": guessed.required, "templates": guessed.templates}
    reading = upload.reading | {"columns": guessed.columns, "sheet": guessed.sheet}
    return {"draft": draft, "reading": reading}


def _free_label(path: Path) -> str:
    label = " ".join(path.stem.replace("_", " ").replace("-", " ").split())[:50].capitalize()
    label = label if name_for(label) else "Pages"
    labels = (f"{label} {number}" if number > 1 else label for number in count(1))
    return next(each for each in labels if not Pipeline.objects.filter(name__iexact=name_for(each)))
