"""What a model is told about a page, and the addresses that it may use."""

import re
from html import unescape

from jobs.content import markdown, markup
from jobs.content.fields import LINK_TARGETS, PURPOSE, REFERENCES, SOURCES, is_internal
from jobs.pipelines.schema import PipelineDefinition
from jobs.sdk import Connector
from jobs.values import Fields, Value, as_text, is_blank

ADDRESS = re.compile(r"https?://[^\s<>\"')\]]+")


def house_rules(pipeline: PipelineDefinition) -> str:
    assert pipeline.model
    rules = [f"Write in the language with the code {pipeline.language}."]
    for name, limit in sorted(pipeline.limits.items()):
        bounds = [
            f"at least {limit.min}" if limit.min else "",
            f"at most {limit.max}" if limit.max else "",
        ]
        rules.append(f"The {name} has {' and '.join(filter(None, bounds))} characters.")
    style = pipeline.model.style.strip()
    return " ".join(rules) + (f"\n\nHouse style:\n{style}" if style else "")


def material_of(fields: Fields, source_characters: int) -> dict[str, Value]:
    sources = [each for each in fields.get(SOURCES, []) if each["text"]]
    share = source_characters // max(len(sources), 1)
    material = {
        "sources": [each | {"text": each["text"][:share]} for each in sources],
        "references": fields.get(REFERENCES),
        "purpose": fields.get(PURPOSE),
        "page": {
            n: value for n, value in fields.items() if not (is_internal(n) or is_blank(value))
        },
    }
    return {name: value for name, value in material.items() if value}


def links_not_given(text: str, fields: Fields, site: Connector) -> list[str]:
    """Return the text's links to other sites that no person named.

    A fetched text cannot add to the named ones.
    """
    named = [as_text(value) for name, value in fields.items() if not is_internal(name)]
    named += [*fields.get(REFERENCES, []), *fields.get(LINK_TARGETS, [])]
    named += fields.get(PURPOSE, {}).values()
    given = {_plain(url) for each in named for url in (each, *ADDRESS.findall(unescape(each)))}
    used = markup.addresses_in(markdown.to_html(text), f"{site.base_url}/")
    return [url for url in used if not site.holds(url) and _plain(url) not in given]


def _plain(url: str) -> str:
    return markdown.PARSER.normalizeLink(url.partition("#")[0]).rstrip("/.,")
