"""Field names and their labels."""

import re
import unicodedata

STANDARD_LABELS = {
    "title": "Title",
    "seo_title": "SEO title",
    "path": "URL path",
    "description": "Description",
    "brief": "Brief",
    "body": "Text",
    "canonical": "Canonical URL",
    "robots": "Robots",
    "review_by": "Review by",
}
NAME_LENGTH = 100
MAX_CHARACTERS = 2_000_000

FAULT = "_fault"
"""In a source: the problems that the importer found with it."""
WAIVERS = "_waivers"
"""Among a job's fields: the checks that people have waived."""
LINK_TARGETS, CLUSTER = "_link_targets", "_cluster"
"""Among a job's fields: those terms of its contract."""
REFERENCES, PURPOSE = "_references", "_purpose"
"""Among a job's fields: its contract's references, and the terms that say what the page is for."""
SOURCES = "_sources"
"""From `fetch`: each reference's `url`, `title` and `text`."""
PASSAGES = "_fixed_passages"
"""Among a job's fields: what its pipeline puts before and after every text."""
IMAGES = "_images"
"""In a source: for each file imported with it, its path on the site and how the text names it."""
COPIED_IMAGES = "_copied_images"
"""From `copy_images`: the same for each image that was fetched from its address."""
TASK = "_task"
"""In a reported source: a `reported.Task`."""
RESUME = "_resume"
"""In a reported source: the text from which the other system can run the task again."""
FILE_LINKS = "_file_links"
"""In a source: from each link in the text that leads to another imported file, to its key."""
MOVED_LINKS = "_moved_links"
"""From `link`: each of those as its new URL, a space and the link as it is written."""
VISIBILITY = "_visibility"
"""An override: a person has unlisted or withdrawn the page."""
PLACE = "_place"
"""An override, until it is published: a move was undone, so the page goes back to this path. If it
is empty, the path is worked out as for a new page."""
STRUCTURED_DATA = "_structured_data"
"""From `structure`: the pipeline's own JSON-LD for the page."""
ERROR_COLUMNS = "_error_columns"
"""In a source: from each field that holds a spreadsheet's error to the letter of its column."""
KEEPS_LETTERS = "_keeps_letters"
"""Among a job's fields, if its pipeline keeps the letters of other scripts in slugs."""
DUPLICATE = "_duplicate"
"""From `assign_url`: another page has this text, so this one goes out unlisted."""


def field_name(heading: str) -> str:
    """Make a field's name of a heading: `Post Title` is `post_title`.

    No result starts with `_`, which marks Mendery's own.
    """
    lowered = unicodedata.normalize("NFC", heading).lower()
    return re.sub(r"[\W_]+", "_", lowered).strip("_")[:NAME_LENGTH]


def is_internal(name: str) -> bool:
    return name.startswith("_")


def default_label(name: str) -> str:
    return STANDARD_LABELS.get(name) or name.replace("_", " ").strip().capitalize()


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
