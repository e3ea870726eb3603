"""The shortcodes that a pipeline allows, which must reach the site as they were typed."""

import re
from collections.abc import Collection
from string import punctuation

from jobs.content.leftovers import without_code


def pattern_for(names: Collection[str]) -> re.Pattern[str]:
    """Match an opening or closing shortcode with one of these names, but not a Markdown link."""
    named = "|".join(map(re.escape, names))
    return re.compile(rf"(?<![\\\[])\[/?(?:{named})(?:[\s/][^\[\]<>\n]*)?\](?![(:])")


def protected(markdown: str, names: Collection[str]) -> str:
    """Spell these shortcodes with entities, so that Markdown finds no emphasis or link in them."""
    if not names or "[" not in markdown:
        return markdown
    prose = without_code(markdown)

    def spelt(found: re.Match[str]) -> str:
        if prose[found.start()] == " ":
            return found[0]
        return "".join(
            f"&#{ord(c)};" if c in punctuation and c not in "&#;" else c for c in found[0]
        )

    return pattern_for(names).sub(spelt, markdown)


def without(text: str, names: Collection[str]) -> str:
    return pattern_for(names).sub("", text) if names else text
