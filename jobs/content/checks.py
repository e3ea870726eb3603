"""The checks on a page's fields. `validate` runs them early, and `preflight` on the final page."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NotRequired, TypedDict

from jobs.content import dates, indexing, shortcodes
from jobs.content.field_checks import Check, fault_in
from jobs.content.fields import FAULT, WAIVERS, default_label
from jobs.content.leftovers import find_leftovers, find_mdx, without_markdown_code
from jobs.content.losses import Loss, losses_in
from jobs.content.markdown import parsed
from jobs.sdk import Problem, Setup
from jobs.values import Fields, Value, as_text, digest, is_blank, is_web_address

CODES = (
    *("missing_field", "too_long", "too_short"),
    *("leftover_template", "invalid_field", "thin_content", "unsupported_mdx"),
    *("unsupported_markup", "too_complex"),
)
ALWAYS_REQUIRED = ("title", "body")
SHOWN_TO_READERS = ("title", "description", "body")
ADVISED_MAX = {"title": 60, "seo_title": 60, "description": 160}
ADVISED_WORDS = 50
MOST_LEFTOVERS = 50
SEO_VARIABLE = re.compile(r"%%\w+%%|%(title|sep|sitename|page|excerpt|currentyear|category)%")
PAYWALL = re.compile(r"<!--\s*(members-only\s*-->|kg-gated-block:begin[^<>]*nonMember:false)")
ROBOTS_RULE = re.compile(
    r"all|none|(no)?(index|follow)|no(archive|snippet|imageindex|translate)|max-[a-z-]+:\s*[\w-]+"
)


class Rules(TypedDict):
    required: list[str]
    limits: dict[str, dict[str, int]]
    labels: dict[str, str]
    least_words: int
    # These are absent unless the pipeline has them, so that they make no stored attempt stale.
    kinds: NotRequired[dict[str, Check]]
    frames: NotRequired[list[str]]
    markup_stops: NotRequired[bool]
    shortcodes: NotRequired[list[str]]
    seo: NotRequired[bool]


def rules_of(setup: Setup) -> Rules:
    pipeline = setup.pipeline
    required = list(dict.fromkeys([*pipeline.required, *ALWAYS_REQUIRED]))
    limits = {name: limit.model_dump(exclude_none=True) for name, limit in pipeline.limits.items()}
    kinds = {name: each.check for name, each in pipeline.fields.items() if each.check}
    labels = {name: pipeline.label_of(name) for name in [*required, *limits, *kinds]}
    least = pipeline.eligibility.min_words if pipeline.eligibility.thin == "hold" else 0
    rules = Rules(required=required, limits=limits, labels=labels, least_words=least)
    if kinds:
        rules["kinds"] = kinds
    if pipeline.markup.frames:
        rules["frames"] = list(pipeline.markup.frames)
    if pipeline.markup.stops:
        rules["markup_stops"] = True
    if pipeline.markup.shortcodes:
        rules["shortcodes"] = list(pipeline.markup.shortcodes)
    if pipeline.seo:
        rules["seo"] = True
    return rules


def checked_fields(setup: Setup) -> list[str]:
    searching = ("seo_title", "canonical", "robots", "noindex", "review_by")
    return [FAULT, WAIVERS, "_file", *rules_of(setup)["labels"], *SHOWN_TO_READERS, *searching]


def source_fault(fields: Fields) -> list[Problem]:
    return [Problem(**fault) for fault in fields.get(FAULT, [])]


def missing(name: str, label: str) -> Problem:
    return Problem("missing_field", f"“{label}” is empty, and the page needs it.", name)


def waiver(code: str, name: str, value: Value) -> list[str]:
    return [code, name, digest(as_text(value))]


def problems(fields: Fields, rules: Rules) -> list[Problem]:
    waived = fields.get(WAIVERS, [])
    found = _all_problems(fields, rules)
    return [p for p in found if waiver(p.code, p.field, fields.get(p.field)) not in waived]


def _all_problems(fields: Fields, rules: Rules) -> list[Problem]:
    return [
        *source_fault(fields),
        *(missing(n, rules["labels"][n]) for n in rules["required"] if is_blank(fields.get(n))),
        *_lengths(fields, rules),
        *_thinness(fields, rules["least_words"]),
        *_paywall(as_text(fields.get("body"))),
        *_leftovers(fields),
        *(_seo_leftovers(fields) if rules.get("seo") else ()),
        *([*_complexity(fields, rules)] or [*_mdx(fields)] or _markup(fields, rules)),
        *_kinds(fields, rules),
        *_indexing(fields),
        *_review_date(fields),
    ]


def warnings(fields: Fields, rules: Rules) -> Iterator[str]:
    """Yield advice on what the pipeline has set no limit for."""
    has_seo_title = not is_blank(fields.get("seo_title"))
    if has_seo_title and not rules.get("seo"):
        yield "The SEO title is left out until a lead turns on this pipeline's SEO fields."
    for name in ("seo_title" if has_seo_title and rules.get("seo") else "title", "description"):
        length, most = len(as_text(fields.get(name)).strip()), ADVISED_MAX[name]
        if length > most and "max" not in rules["limits"].get(name, {}):
            what = name.replace("seo_", "SEO ")
            yield f"The {what} has {length} characters; search results show about {most}."
    if is_blank(fields.get("description")):
        yield "The page has no description, so search engines will choose their own."
    yield from [loss.said for loss in _losses(fields, rules)][:MOST_LEFTOVERS]
    words = len(as_text(fields.get("body")).split())
    if words < ADVISED_WORDS and "min" not in rules["limits"].get("body", {}):
        yield f"The page is short: {words} {'word' if words == 1 else 'words'}."


def _lengths(fields: Fields, rules: Rules) -> Iterator[Problem]:
    for name, limit in sorted(rules["limits"].items()):  # PostgreSQL does not keep their order.
        length = len(as_text(fields.get(name)).strip())
        has = f"“{rules['labels'][name]}” has {length:,} characters"
        if length > limit.get("max", length):
            yield Problem("too_long", f"{has}; the limit is {limit['max']:,}.", name)
        elif 0 < length < limit.get("min", 0):
            yield Problem("too_short", f"{has}; it needs at least {limit['min']:,}.", name)


def _thinness(fields: Fields, least: int) -> Iterator[Problem]:
    hidden = "noindex" in indexing.robots_asked(fields.get("robots"), fields.get("noindex"))
    if least and not hidden and 0 < (words := indexing.words_in(fields)) < least:
        message = f"The page has {words:,} of the {least:,} words that it needs to be indexed."
        yield Problem("thin_content", message, "body")


def _leftovers(fields: Fields) -> Iterator[Problem]:
    for name in SHOWN_TO_READERS:
        for found in islice(find_leftovers(as_text(fields.get(name))), MOST_LEFTOVERS):
            line = f"on line {found.line} of" if name == "body" else "in"
            where = f"{line} the {default_label(name).lower()}"
            message = f"The template call {found.call} is left {where}."
            yield Problem("leftover_template", message, name, found.line)


def _paywall(text: str) -> Iterator[Problem]:
    """Yield the place from which Ghost shows a text only to members. In code it is an example."""
    marks = PAYWALL.search(text) and PAYWALL.finditer(without_markdown_code(text))
    for found in islice(marks or (), 1):
        line = text.count("\n", 0, found.start()) + 1
        message = f"Line {line} marks what follows as only for members, but everyone would get it."
        yield Problem("not_public", message, "body", line)


def _seo_leftovers(fields: Fields) -> Iterator[Problem]:
    """Yield the variables of Yoast and Rank Math, which would be printed as they are."""
    for name, label in (("seo_title", "SEO title"), ("description", "description")):
        text = as_text(fields.get(name))
        calls = [found.call for found in find_leftovers(text)] if name == "seo_title" else []
        for call in [*calls, *(found[0] for found in SEO_VARIABLE.finditer(text))][:1]:
            message = f"The template call {call} is left in the {label}."
            yield Problem("leftover_template", message, name)


def _mdx(fields: Fields) -> Iterator[Problem]:
    if as_text(fields.get("_file")).lower().endswith(".mdx"):
        for found in islice(find_mdx(as_text(fields.get("body"))), MOST_LEFTOVERS):
            message = f"Line {found.line} is MDX that cannot be rendered: {found.call}"
            yield Problem("unsupported_mdx", message, "body", found.line)


def _body(fields: Fields, rules: Rules) -> str:
    return shortcodes.protected(as_text(fields.get("body")), rules.get("shortcodes", ()))


def _complexity(fields: Fields, rules: Rules) -> Iterator[Problem]:
    if fault := parsed(_body(fields, rules)).fault:
        yield Problem("too_complex", f"The text {fault}.", "body")


def _losses(fields: Fields, rules: Rules) -> list[Loss]:
    return losses_in(_body(fields, rules), tuple(rules.get("frames", ())))


def _markup(fields: Fields, rules: Rules) -> Iterator[Problem]:
    missed = (loss for loss in _losses(fields, rules) if loss.is_missed)
    for loss in islice(missed, MOST_LEFTOVERS) if rules.get("markup_stops") else ():
        yield Problem("unsupported_markup", loss.said, "body", loss.line)


def _kinds(fields: Fields, rules: Rules) -> Iterator[Problem]:
    at_fault = {fault["field"] for fault in fields.get(FAULT, [])}
    for name, check in sorted(rules.get("kinds", {}).items()):
        if name not in at_fault and (fault := fault_in(fields.get(name), check)):
            yield Problem("invalid_field", f"“{rules['labels'][name]}” {fault}", name)


def _indexing(fields: Fields) -> Iterator[Problem]:
    canonical = as_text(fields.get("canonical")).strip()
    on_this_site = canonical.startswith("/") and is_web_address(f"https://site{canonical}")
    if canonical and not on_this_site and not is_web_address(canonical):
        message = "The canonical URL must start with https://, or with / for a page of this site."
        yield Problem("invalid_field", message, "canonical")
    for rule in as_text(fields.get("robots")).lower().split(","):
        if rule.strip() and not ROBOTS_RULE.fullmatch(rule.strip()):
            message = f"“{rule.strip()}” is not a robots rule. Try “index, follow” or “noindex”."
            yield Problem("invalid_field", message, "robots")


def _review_date(fields: Fields) -> Iterator[Problem]:
    if (text := as_text(fields.get("review_by")).strip()) and not dates.moment_of(text):
        message = f"“Review by” must be a date such as 2027-03-31, not “{text[:60]}”."
        yield Problem("invalid_field", message, "review_by")
