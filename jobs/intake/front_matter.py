"""Splits a Markdown file into its YAML front matter and its text."""

import re

import yaml

from jobs.content.fields import field_name
from jobs.values import MAX_DEPTH, Value

OPENING = re.compile(r"\s*---[ \t]*\n")
CLOSING = re.compile(r"^(---|\.\.\.)[ \t]*$", re.MULTILINE)
MOST_VALUES = 10_000  # A few lines of YAML aliases can stand for billions.


class BadFrontMatter(ValueError):
    """Its message completes the sentence "Its front matter …"."""


def split(text: str) -> tuple[dict[str, Value], str]:
    opening = OPENING.match(text)
    if opening is None:
        if text.lstrip().startswith("+++\n"):
            raise BadFrontMatter("is TOML, and Mendery reads YAML between two lines of ---")
        return {}, text
    closing = CLOSING.search(text, opening.end())
    if closing is None:
        raise BadFrontMatter("is never closed by a line of ---")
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


class _Reader:
    """Keeps every scalar as it was typed: `1.10`, `no` and a malformed date are all just text."""

    def __init__(self) -> None:
        self.values = 0

    def read(self, node: yaml.Node, depth: int = 0) -> Value:
        self.values += 1
        if self.values > MOST_VALUES or depth >= MAX_DEPTH:
            raise BadFrontMatter("is too large or too deeply nested")
        if isinstance(node, yaml.SequenceNode):
            return [self.read(item, depth + 1) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            return {str(self.read(k, depth + 1)): self.read(v, depth + 1) for k, v in node.value}
        return "" if node.tag.endswith(":null") else node.value.strip()
