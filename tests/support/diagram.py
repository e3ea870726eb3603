"""Prints the state diagram of docs/architecture.md: python -m tests.support.diagram"""

import os
from collections import defaultdict

import django


def diagram():
    from jobs.models import Job, states

    sources, targets = defaultdict(set), {}
    for each in Job().get_all_state_transitions():
        sources[each.name].add(str(each.source))
        targets[each.name] = {str(s) for s in getattr(each.target, "allowed_states", [each.target])}

    def named(found):
        """A group in the place of its members. No state leads to itself, so one may be missing."""
        if len(set(states.OPEN) - found) <= 1:
            return ["any_open"]
        return ["in_repair"] if found == set(states.IN_REPAIR) else sorted(found)

    arrows = defaultdict(list)
    for name in sorted(sources):
        for source in named(sources[name]):
            arrows[source, *named(targets[name])].append(name)
    lines = ["stateDiagram-v2", 'state "any open state" as any_open', "state in_repair {"]
    lines += [*(f"  {state}" for state in states.IN_REPAIR), "}", f"[*] --> {Job().state}"]
    lines += [f"{a} --> {b}: {', '.join(names)}" for (a, b), names in sorted(arrows.items())]
    return "\n  ".join(lines) + "\n"


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    print(diagram(), end="")
