from django.db import transaction

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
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
    changed = {
        (kind, name): save(actor, name, table, reason=reason)
        for kind, tables, save in [
            ("site", config.site, save_site),
            ("dependency", config.dependency, save_limits),
            ("pipeline", config.pipeline, save_pipeline),
            ("team", config.team, save_team),
            ("rule", config.rule, save_rule),
            ("channel", config.channel, save_channel),
        ]
        for name, table in tables.items()
    }
    if not changed:
        raise Refusal("The file has no [site.NAME] and no [pipeline.NAME] table.")
    return changed
