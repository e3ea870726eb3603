from collections.abc import Callable, Mapping
from functools import partial

from django.db import transaction

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine.claims import reassign
from jobs.errors import Refusal
from jobs.pipelines.explain import parse
from jobs.pipelines.schema import ConfigFile
from jobs.values import Fields
from repair.actions.save_channel import save_channel
from repair.actions.save_limits import save_limits
from repair.actions.save_pipeline import save_pipeline
from repair.actions.save_rule import save_rule
from repair.actions.save_site import save_site
from repair.actions.save_team import save_team


@transaction.atomic
def apply(actor: Actor, document: Fields, *, reason: str) -> dict[tuple[str, str], bool]:
    """Save all of a pipeline file or none of it. Say of each table whether it changed."""
    actor.require(Ability.OPERATE)
    config = parse(ConfigFile, document)
    kinds: list[tuple[str, Mapping[str, Fields], Callable[..., bool]]] = [
        ("site", config.site, save_site),
        ("dependency", config.dependency, save_limits),
        ("pipeline", config.pipeline, save_pipeline),
        ("team", config.team, partial(save_team, alone=False)),
        ("rule", config.rule, partial(save_rule, alone=False)),
        ("channel", config.channel, save_channel),
    ]
    changed = {
        (kind, name): save(actor, name, table, reason=reason)
        for kind, tables, save in kinds
        for name, table in tables.items()
    }
    if not changed:
        raise Refusal("The file has no [site.NAME] and no [pipeline.NAME] table.")
    # Only now, or someone who moves to another team together with their rule would lose claims.
    if any(did for (kind, _), did in changed.items() if kind in ("team", "rule")):
        reassign(actor)
    return changed
