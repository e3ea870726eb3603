"""Splits a Markdown file into its front matter, in YAML, TOML or JSON, and its text."""

import re
import tomllib

import yaml

from jobs.content.fields import field_name
from jobs.intake.records import DECODER, fields_in
from jobs.intake.rows import Number
from jobs.values import MAX_BYTES, MAX_DEPTH, Value

OPENING = re.compile(r"\s*(---|\+\+\+)[ \t]*\n")
CLOSING = {
    "---": re.compile(r"^(---|\.\.\.)[ \t]*$", re.MULTILINE),
    "+++": re.compile(r"^\+\+\+[ \t]*$", re.MULTILINE),
}
JSON_OPENING = re.compile(r'\s*\{\s*"')
LONGEST = 1_000_000
MOST_VALUES = 10_000  # A few lines of YAML aliases can stand for billions.
TOO_LARGE = "is too large or too deeply nested"
# Python's TOML reader takes time and memory by the square of a key's parts.
KEY_PART = r"""(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+\.[ \t]*+"""
DEEP_KEY = re.compile(rf"(?:^[\[ \t]*+|[{{,][ \t]*+)(?:{KEY_PART}){{{MAX_DEPTH}}}", re.MULTILINE)


class BadFrontMatter(ValueError):
    """Front matter that cannot be read.

    Its message completes "Its front matter …" as a sentence.
    """


def split(text: str) -> tuple[dict[str, Value], str]:
    if JSON_OPENING.match(text):
        return _json(text)
    opening = OPENING.match(text)
    if opening is None:
        return {}, text
    closing = CLOSING[opening[1]].search(text, opening.end())
    if closing is None:
        raise BadFrontMatter(f"is never closed by a line of {opening[1]}")
    if closing.start() > LONGEST:
        raise BadFrontMatter(TOO_LARGE)
    if opening[1] == "+++":
        return _toml(text[opening.end() : closing.start()]), text[closing.end() :]
    lines_above = opening[0].count("\n")
    try:
        node = yaml.compose(text[opening.end() : closing.start()], yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = lines_above + (error.problem_mark.line + 1 if error.problem_mark else 1)
        raise BadFrontMatter(f"is not valid YAML on line {line}: {error.problem}") from error
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        raise BadFrontMatter("is not valid YAML") from error
    if node is not None and not isinstance(node, yaml.MappingNode):
        raise BadFrontMatter("is not a list of “name: value” lines")
    values = _Reader().read(node) if node else {}
    fields = {field_name(name): value for name, value in values.items() if field_name(name)}
    return fields, text[closing.end() :]


def _toml(source: str) -> dict[str, Value]:
    if DEEP_KEY.search(source):
        raise BadFrontMatter(TOO_LARGE)
    try:
        return fields_in(tomllib.loads(source, parse_float=Number))
    except (ValueError, RecursionError) as error:
        raise BadFrontMatter(f"is not valid TOML: {error}") from error


def _json(text: str) -> tuple[dict[str, Value], str]:
    try:
        record, end = DECODER.raw_decode(text, text.index("{"))
    except (ValueError, RecursionError) as error:
        raise BadFrontMatter(f"is not valid JSON: {error}") from error
    return fields_in(record), text[end:]


class _Reader:
    """A YAML reader that keeps every scalar as it was typed.

    `1.10`, `no` and a malformed date are all just text.
    """

    def __init__(self) -> None:
        self.values = self.characters = 0

    def read(self, node: yaml.Node, depth: int = 0) -> Value:
        self.values += 1
        self.characters += len(node.value)
        if self.values > MOST_VALUES or self.characters > MAX_BYTES or depth >= MAX_DEPTH:
            raise BadFrontMatter(TOO_LARGE)
        if isinstance(node, yaml.SequenceNode):
            return [self.read(item, depth + 1) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            return {str(self.read(k, depth + 1)): self.read(v, depth + 1) for k, v in node.value}
        return "" if node.tag.endswith(":null") else node.value.strip()
