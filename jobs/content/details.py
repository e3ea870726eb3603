"""What a page says about itself besides its text, under the names that sources use for it."""

from jobs.content import dates
from jobs.values import Fields, Value, as_text, is_blank

NAMES = {
    "date": ("date",),
    "author": ("author", "authors"),
    "categories": ("categories", "category"),
    "tags": ("tags",),
    "image": ("featured_image", "image", "cover"),
    "aliases": ("aliases", "redirect_from"),
    "redirect_to": ("redirect_to",),
    "post_type": ("post_type",),
}
FIELDS = tuple(name for names in NAMES.values() for name in names)


def field_for(detail: str, fields: Fields) -> str:
    given = (name for name in NAMES[detail] if not is_blank(fields.get(name)))
    return next(given, NAMES[detail][0])


def one(detail: str, fields: Fields) -> str:
    return " ".join(as_text(_plain(fields.get(field_for(detail, fields)))).split())


def many(detail: str, fields: Fields) -> list[str]:
    return items_in(_plain(fields.get(field_for(detail, fields))))


def items_in(value: Value) -> list[str]:
    """Return the items of a list, or of a cell with commas or line ends between them."""
    items = value if isinstance(value, list) else as_text(value).replace("\n", ",").split(",")
    return list(dict.fromkeys(filter(None, (" ".join(as_text(item).split()) for item in items))))


def image_alt(fields: Fields) -> str:
    image = fields.get(field_for("image", fields))
    nested = image.get("alt") if isinstance(image, dict) else ""
    return " ".join(as_text(fields.get("image_alt") or nested).split())


def date_of(fields: Fields) -> str:
    return dates.moment_of(one("date", fields)) or dates.moment_in_name(
        as_text(fields.get("_file"))
    )


def _plain(value: Value) -> Value:
    """Pick the plain value out of a nested one.

    Front matter often nests, as in `author: {name: …}`.
    """
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return next(
            (value[key] for key in ("name", "path", "src", "image", "url") if key in value), ""
        )
    return value
