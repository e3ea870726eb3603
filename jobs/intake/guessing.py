"""Guesses, from a file alone, the pipeline that would publish it as it is."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from urllib.parse import urlsplit

from jobs.content import details
from jobs.content.fields import STANDARD_LABELS, field_name
from jobs.content.publicity import MARKS
from jobs.errors import Refusal
from jobs.intake.keys import USUAL_KEYS
from jobs.intake.readers import open_reader
from jobs.intake.records import Records
from jobs.intake.sheet_readers import sheets_of
from jobs.intake.table import Table
from jobs.pipelines.schema import PipelineDefinition
from jobs.pipelines.templates import call
from jobs.values import Fields, as_text, is_web_address

TITLES = ("title", "post_title", "page_title", "product_name", "name", "headline", "heading", "h1")
COLUMNS = {
    "body": ("body_html", "post_content", "content", "content_html", "html", "text", "markdown"),
    "description": ("short_description", "post_excerpt", "custom_excerpt"),
    "slug": ("handle", "post_name", "url_slug"),
    "url": ("page_url", "link", "address", "url_path"),
    "image": ("image_src", "image_url", "feature_image", "featured_image_url", "photo", "picture"),
    "tags": ("post_tags", "post_tag"),
    "categories": ("post_category", "post_categories"),
    "author": ("author_name", "byline"),
}
"""For a field, the columns that exports have for it. A pipeline keeps the guess as its own rule."""
ID = re.compile(r"(^|_)(sku|code|handle|uuid|ref)$|id$")
KEPT_BACK = re.compile(
    r"(^|_)(cost|margin|profit|wholesale|supplier|vendor|internal|private|notes?|email|password"
    r"|secret|token|salary|inventory|stock)(_|$)"
)
SENT_APART = (*STANDARD_LABELS, *details.FIELDS, *MARKS, "slug", "url", "permalink", "image_alt")
SAMPLED, MOST_CANDIDATES, LONGEST_KEY, LONGEST_SUMMARY = 200, 6, 200, 320
FEW_FAULTS = 0.25  # Rows that lack or repeat an id go to an editor, so it is still the key.


@dataclass
class Guess:
    key: str = ""
    required: list[str] = field(default_factory=list)
    templates: dict[str, str] = field(default_factory=dict)
    columns: dict[str, str] = field(default_factory=dict)
    sheet: str = ""


def guess(path: Path, sheet: str = "") -> Guess:
    sheet = sheet or _best_sheet(path)
    if (plain := _reader(path, sheet, {})) is None:
        return Guess()
    columns = dict(_columns(plain))
    reader = _reader(path, sheet, columns)
    assert reader
    headings = {column.field: column.heading for column in reader.columns() if column.field}
    if not headings:
        return Guess(sheet=sheet)
    sample = list(islice(reader.as_written(), SAMPLED))
    key = _key(reader, list(headings), sample)
    others = [name for name in headings if name != key] or [key]
    title = next((name for name in TITLES if name in headings), others[0])
    templates = {} if title == "title" else {"title": call(title)}
    places = [name for name in ("path", "permalink", "url") if name in headings]
    if not (_are_our_addresses(sample, places[0]) if places else "slug" in headings):
        templates["path"] = f"/{call('slug' if 'slug' in headings else title, ' | slug')}/"
    if "body" not in headings:
        shown = [n for n in others if n not in (title, *SENT_APART) and not KEPT_BACK.search(n)]
        listed = "\n".join(f"- {headings[name]}: {call(name)}" for name in shown)
        opening = call("description") if "description" in headings else ""
        templates["body"] = f"{opening}\n\n{listed}".strip() or call(title)
    return Guess(key, [title], templates, columns, sheet)


def _reader(path: Path, sheet: str, columns: Fields) -> Table | Records | None:
    """Open a table. Markdown files say for themselves what their key, path and text are."""
    source = {"sheet": sheet, "columns": columns}
    pipeline = PipelineDefinition.model_validate({"site": "", "seo": True, "source": source})
    reader = open_reader(path, pipeline)
    return reader if isinstance(reader, Table | Records) else None


def _best_sheet(path: Path) -> str:
    """Choose the sheet that has titles and texts, or else the most rows, among several."""
    sheets, scores = sheets_of(path), {}
    for name in sheets if sheets[1:] else ():
        with suppress(Refusal):  # It is empty.
            reader = _reader(path, name, {})
            assert reader
            names = {column.field for column in reader.columns()}
            kinds = (bool(names & {*each}) for each in (TITLES, ("body", *COLUMNS["body"])))
            scores[name] = (sum(kinds), sum(1 for _ in islice(reader.as_written(), 50 * SAMPLED)))
    return max(scores, key=scores.__getitem__, default="")


def _columns(reader: Table | Records) -> Iterator[tuple[str, str]]:
    """Yield each column that stands for a standard field, with that field."""
    given = {column.field: field_name(column.heading) for column in reader.columns()}
    sample, taken = list(islice(reader.as_written(), SAMPLED)), set(given)
    summaries = (as_text(row.get("description")) for row in sample)
    is_a_text = any(len(text) > LONGEST_SUMMARY or "</" in text for text in summaries)
    if is_a_text and not {"body", *COLUMNS["body"]} & taken:
        taken = taken - {"description"} | {"body"}
        yield given["description"], "body"
    for name, others in COLUMNS.items():
        found = [other for other in others if other in given]
        found = [each for each in found if name != "url" or _are_our_addresses(sample, each)]
        if found and taken.isdisjoint(details.NAMES.get(name, [name])):
            yield found[0], name


def _are_our_addresses(sample: Sequence[Fields], name: str) -> bool:
    """Say whether a column holds pages of one site, and not each row's own website or street."""
    values = [text for row in sample if (text := as_text(row.get(name)))]
    whole = [urlsplit(text) for text in values if is_web_address(text)]
    paths = [text for text in values if not is_web_address(text)]
    has_paths = not whole or any(url.path.strip("/") for url in whole)
    are_paths = all("/" in text and " " not in text for text in paths) or name == "path"
    return bool(values) and len({url.netloc for url in whole}) < 2 and has_paths and are_paths


def _key(reader: Table | Records, names: list[str], sample: Sequence[Fields]) -> str:
    """Choose the column that tells the rows apart, by all the rows."""

    def likeness(name: str) -> int:
        is_place = name in ("url", "permalink")
        marks = [name in USUAL_KEYS, bool(ID.search(name)), is_place, name in TITLES, True]
        return marks.index(True)

    def distinct(name: str) -> int:
        texts = {as_text(row.get(name)) for row in sample} - {""}
        return len(texts) if all(len(text) <= LONGEST_KEY for text in texts) else 0

    enough = (1 - FEW_FAULTS) * max(map(distinct, names))
    candidates = sorted((n for n in names if distinct(n) >= enough), key=likeness)[:MOST_CANDIDATES]
    counts = _distinct_in_all(reader, candidates)
    most = max(counts.values(), default=0)
    ids = [n for n in candidates if likeness(n) < 2 and counts.get(n, 0) >= (1 - FEW_FAULTS) * most]
    return max(ids or candidates, key=lambda name: counts.get(name, 0))


def _distinct_in_all(reader: Table | Records, names: list[str]) -> dict[str, int]:
    cells = ((name, as_text(row.get(name))) for row in reader.as_written() for name in names)
    with closing(sqlite3.connect("")) as file:
        file.execute("CREATE TABLE seen (name, value, PRIMARY KEY (name, value)) WITHOUT ROWID")
        filled = ((name, hash(text)) for name, text in cells if text)
        file.executemany("INSERT OR IGNORE INTO seen VALUES (?, ?)", filled)
        return dict(file.execute("SELECT name, count(*) FROM seen GROUP BY name"))
