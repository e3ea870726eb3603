"""Field names and their labels."""

import re
import unicodedata

STANDARD_LABELS = {
    "title": "Title",
    "path": "URL path",
    "description": "Description",
    "brief": "Brief",
    "body": "Text",
    "canonical": "Canonical URL",
    "robots": "Robots",
}
NAME_LENGTH = 100
MAX_CHARACTERS = 2_000_000

FAULT = "_fault"
"""In a source: the problem that the importer found with it."""
WAIVERS = "_waivers"
"""Among a job's fields: the checks that people have waived."""


def field_name(heading: str) -> str:
    """`Post Title` is `post_title`. No result starts with `_`, which marks Mendery's own."""
    lowered = unicodedata.normalize("NFC", heading).lower()
    return re.sub(r"[\W_]+", "_", lowered).strip("_")[:NAME_LENGTH]


def is_internal(name: str) -> bool:
    return name.startswith("_")


def default_label(name: str) -> str:
    return STANDARD_LABELS.get(name) or name.replace("_", " ").capitalize()


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
