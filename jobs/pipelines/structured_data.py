"""Builds a pipeline's own JSON-LD. Each text in it is a template, so no value can break out."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from jobs.content import dates, numbers
from jobs.content.encoded import without_entities
from jobs.pipelines import templates
from jobs.sdk import Problem
from jobs.values import Fields, Value, as_text, is_web_address

Shape = TypeVar("Shape")
Render = Callable[[str, Fields], str]

EACH, ITEM = "@each", "item"
# What search engines need of each type. Of names joined by "|", one will do.
NEEDED = {
    "Product": ("name", "offers|review|aggregateRating"),
    "Offer": ("price|priceSpecification", "priceCurrency|priceSpecification"),
    "AggregateOffer": ("lowPrice", "priceCurrency"),
    "AggregateRating": ("ratingValue", "ratingCount|reviewCount"),
    "Review": ("author", "reviewRating"),
    "Rating": ("ratingValue",),
    "FAQPage": ("mainEntity",),
    "Question": ("name", "acceptedAnswer|suggestedAnswer"),
    "Answer": ("text",),
    "BreadcrumbList": ("itemListElement",),
    "ListItem": ("position",),
    "Event": ("name", "startDate", "location"),
    "LocalBusiness": ("name", "address"),
    "Recipe": ("name", "image"),
    "JobPosting": ("title", "description", "datePosted", "hiringOrganization"),
    "VideoObject": ("name", "thumbnailUrl", "uploadDate"),
}
FORMS: list[tuple[tuple[str, ...], str, Callable[[str], object]]] = [
    (
        ("price", "lowPrice", "highPrice", "ratingValue", "ratingCount", "reviewCount", "position"),
        "a number such as 1234.5",
        lambda text: numbers.read(text, ".") == text,
    ),
    (
        ("startDate", "endDate", "datePosted", "uploadDate", "validThrough", "priceValidUntil"),
        "a date such as 2027-03-31",
        lambda text: dates.YEAR_FIRST.match(text) and dates.moment_of(text),
    ),
    (("url", "image", "logo", "thumbnailUrl", "contentUrl"), "a whole address", is_web_address),
    (("priceCurrency",), "a code such as GBP", lambda text: len(text) == 3 and text.isupper()),
]


def check_structure(shape: Shape) -> Shape:
    """Raise ValueError for structured data that no page could fill."""
    for item in _listed(shape):
        if not (isinstance(item, dict) and item.get("@type")):
            raise ValueError('must be a table with an "@type", or a list of such tables')
    for text in _texts(shape):
        templates.check(text)
    return shape


def fields_in(shape: Value) -> list[str]:
    named = (name for text in _texts(shape) for name in templates.variables(text))
    return [name for name in dict.fromkeys([*named, *_repeated(shape)]) if name != ITEM]


class Builder:
    """Fills a shape in for one page. What comes out empty is left out, with what only holds it."""

    def __init__(self, render: Render) -> None:
        self.render = render
        self.problems: list[Problem] = []

    def build(self, shape: Value, fields: Fields) -> list[Fields]:
        items = self._filled(_listed(shape), fields) or []
        return [{"@context": "https://schema.org"} | item for item in items]

    def _filled(self, shape: Value, fields: Fields) -> Value:
        if isinstance(shape, list):
            filled = (self._filled(each, fields) for each in shape)
            return [item for each in filled for item in _listed(each)] or None
        if isinstance(shape, str):
            return without_entities(self.render(shape, fields)) or None
        if not isinstance(shape, dict):
            return shape
        if EACH in shape:
            rest, given = {k: v for k, v in shape.items() if k != EACH}, fields.get(shape[EACH])
            items = given if isinstance(given, list) else as_text(given).splitlines()
            return [x for i in items if (x := self._filled(rest, {**fields, ITEM: i}))] or None
        return self._object(shape, fields)

    def _object(self, shape: Fields, fields: Fields) -> Fields | None:
        values = {key: self._filled(part, fields) for key, part in sorted(shape.items())}
        varying = [key for key, part in shape.items() if _varies(part)]
        if varying and all(values[key] is None for key in varying):
            return None
        kind = as_text(values.get("@type"))
        for names in (each.split("|") for each in NEEDED.get(kind, ())):
            if all(values.get(name) is None for name in names):
                self._refuse(f"The {kind} has no {' or '.join(names)}", [*map(shape.get, names)])
        for properties, form, fits in FORMS:
            for name in properties:
                if isinstance(text := values.get(name), str) and not fits(text):
                    self._refuse(f"The {kind}'s {name} is “{text[:60]}”, not {form}", shape[name])
        return {key: value for key, value in values.items() if value is not None}

    def _refuse(self, fault: str, shape: Value) -> None:
        field = next(iter(fields_in(shape)), "")
        code = "invalid_field" if field else "template_error"
        self.problems.append(Problem(code, f"{fault} in the page's structured data.", field))


def _listed(value: Value) -> list[Value]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _varies(shape: Value) -> bool:
    return any(map(templates.variables, _texts(shape)))


def _parts(shape: Value) -> Iterator[Value]:
    yield shape
    inner = shape.values() if isinstance(shape, dict) else shape if isinstance(shape, list) else ()
    for each in inner:
        yield from _parts(each)


def _texts(shape: Value) -> Iterator[str]:
    return (part for part in _parts(shape) if isinstance(part, str))


def _repeated(shape: Value) -> Iterator[str]:
    return (as_text(p[EACH]) for p in _parts(shape) if isinstance(p, dict) and EACH in p)
