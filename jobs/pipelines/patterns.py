"""Bounds a lead's regular expression. Compiling one writes out each repeat that it demands."""

import re

LONGEST = 100_000
TOKEN = re.compile(r"\{(\d++)(?:,\d*+)?\}|\\.|\[\^?\]?(?:\\.|[^\]\\])*+\]?|\S", re.DOTALL)


def bounded(pattern: str) -> str:
    groups, last = [0], 0
    for token in TOKEN.finditer(pattern):
        if token[0] == "(":
            groups.append(0)
            continue
        if token[1]:
            groups[-1] -= last
            last *= max(int(token[1][:9]), 1)
        else:
            last = groups.pop() if token[0] == ")" and len(groups) > 1 else 1
        groups[-1] += last
        if groups[-1] > LONGEST:
            raise ValueError(f"demands more than {LONGEST:,} repeats")
    return pattern
