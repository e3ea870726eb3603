"""A pipeline's `site_fields`: from a field of the site to the field of ours that fills it."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from jobs.pipelines.base_schema import FieldName
from jobs.values import flattened

NAME = re.compile(r"[\w-]{1,60}(\.[\w:-]{1,200})?", re.ASCII)


def _checked(name: str) -> str:
    if not NAME.fullmatch(name):
        raise ValueError("must be a name such as meta.price, acf.town or cuisine")
    return name


def _dotted(table: object) -> object:
    """Join the keys that TOML has nested, since nobody put quotes round them."""
    return flattened(table) if isinstance(table, dict) else table


SiteFields = Annotated[
    dict[Annotated[str, AfterValidator(_checked)], FieldName],
    Field(max_length=200),
    BeforeValidator(_dotted),
]
