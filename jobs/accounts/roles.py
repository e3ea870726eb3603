"""Who may do what. A role is a Django group of the same name."""

from collections.abc import Iterable
from enum import Enum, StrEnum


class Role(StrEnum):
    VIEWER = "viewer"
    EDITOR = "editor"
    REVIEWER = "reviewer"
    LEAD = "lead"
    ENGINEER = "engineer"


class Ability(Enum):
    """Something that a role allows. Each value completes the sentence "You may not …"."""

    VIEW = "open the console"
    CONTRIBUTE = "propose jobs, comment or add evidence"
    REPAIR = "change jobs"
    REVIEW = "decide reviews"
    MANAGE = "import pages, edit templates, accept proposals or overrule a claim"
    OPERATE = "change how Mendery is set up"


ROLES_WITH = {
    Ability.VIEW: tuple(Role),
    Ability.CONTRIBUTE: (Role.EDITOR, Role.REVIEWER, Role.LEAD, Role.ENGINEER),
    Ability.REPAIR: (Role.EDITOR, Role.LEAD, Role.ENGINEER),
    Ability.REVIEW: (Role.REVIEWER, Role.LEAD),
    Ability.MANAGE: (Role.LEAD, Role.ENGINEER),
    Ability.OPERATE: (Role.ENGINEER,),
}


def abilities_of(roles: Iterable[str]) -> frozenset[Ability]:
    held = set(roles)
    return frozenset(ability for ability in Ability if held.intersection(ROLES_WITH[ability]))
