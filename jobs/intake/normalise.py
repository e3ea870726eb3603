"""Gives a row the pipeline's names for its fields, and one spelling of its dates and numbers."""

from collections.abc import Collection
from typing import Any

from jobs.content import dates, numbers
from jobs.content.publicity import BEGINNINGS, ENDS, publicity_of
from jobs.intake.rows import Number, Row
from jobs.pipelines.schema import PipelineDefinition
from jobs.sdk import Problem
from jobs.values import Fields, as_text

USUAL_NAMES = {
    "description": ("meta_description", "metadescription", "seo_description", "desc"),
    "date": (
        *("publish_date", "publishdate", "published_at", "published_date", "date_published"),
        *("publishedat", "pubdate", "pub_date", "post_date"),
    ),
    "draft": ("is_draft", "isdraft"),
    "aliases": ("redirect_from", "alias", "redirects", "old_urls"),
    "canonical": ("canonical_url", "canonicalurl", "canonical_link", "rel_canonical"),
}
SEO_NAMES = {
    "seo_title": ("meta_title", "metatitle", "seotitle", "title_tag"),
    "image_alt": ("featured_image_alt", "cover_alt", "image_alt_text"),
}
# `enrich` makes a description of these, which comes too late for a pipeline that requires one.
SUMMARIES = ("summary", "excerpt")
SETTLES = {
    "date": "date_order to “day-first” or “month-first”",
    "number": "decimal_mark to “.” or “,”",
}


class Normaliser:
    def __init__(self, pipeline: PipelineDefinition, *, commas_are_likely: bool = False) -> None:
        self.pipeline, self.rules = pipeline, pipeline.source
        self.commas_are_likely = commas_are_likely
        self.spoken_for = pipeline.named_fields
        self.types = {"date": "date"} | {
            name: field.type
            for name, field in pipeline.fields.items()
            if "type" in field.model_fields_set
        }
        self.data = pipeline.data_fields
        self.timings = (BEGINNINGS | ENDS) - self.data - self.types.keys()

    def names_for(self, given: Collection[str]) -> dict[str, str]:
        """Map each given name to its field, or to "" if it is left out."""
        names = {name: self.rules.columns.get(name, name) for name in given}
        for field, others in (
            USUAL_NAMES | SEO_NAMES if self.pipeline.seo else USUAL_NAMES
        ).items():
            if field == "description" and field in self.pipeline.required:
                others = (*others, *SUMMARIES)
            free = (
                name
                for name in others
                if name not in self.spoken_for and name not in self.rules.columns
            )
            if field not in names.values() and (
                other := next((n for n in free if n in names), None)
            ):
                names[other] = field
        return names

    def rename(self, fields: Fields) -> dict[str, Any]:
        """Rename a record's fields, for sources in which each record has names of its own.

        A mapped one wins.
        """
        names = self.names_for(fields)
        in_order = sorted(names, key=lambda name: names[name] != name)
        return {names[name]: fields[name] for name in in_order if names[name]}

    def normalise(self, row: Row) -> None:
        for name, kind in self.types.items():
            text = row.fields.get(name)
            if kind in SETTLES and isinstance(text, str) and text:
                self._respell(row, name, kind, text)
        for name in self.timings & row.fields.keys():
            self._settle(row, name)
        marks = publicity_of(row.fields | row.besides, self.data).marks
        row.held_back = marks[0].said if marks else ""

    def _settle(self, row: Row, name: str) -> None:
        """Read a date of publication or expiry that has two readings, or have a person read it."""
        try:
            dates.read(text := as_text(row.fields[name]))
        except dates.Ambiguous:
            settled = Row(row.origin)
            self._respell(settled, name, "date", text)
            row.besides |= settled.fields
            row.doubts += settled.faults

    def _respell(self, row: Row, name: str, kind: str, text: str) -> None:
        mark = "." if isinstance(text, Number) else self.rules.decimal_mark
        said = f"“{self.pipeline.label_of(name)}” is {text[:60]}, which"
        try:
            if kind == "date":
                read = dates.read(text, self.rules.date_order)
            else:
                read = numbers.read(text, mark, commas_are_likely=self.commas_are_likely)
        except dates.Ambiguous as readings:
            message = f"{said} could be {readings}. Set the pipeline's source.{SETTLES[kind]}."
            row.faults.append(Problem("ambiguous_value", message, name))
            return
        row.fields[name] = read or text
        # A date that the pipeline does not declare is only worth a warning.
        if not read and name in self.pipeline.fields:
            row.faults.append(Problem("invalid_field", f"{said} is not a {kind}.", name))
