from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from django.db import transaction

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine.claims import reassign
from jobs.errors import Refusal
from jobs.models import Credential, Event
from jobs.pipelines.explain import parse
from jobs.pipelines.schema import ConfigFile
from jobs.values import Fields, as_text
from repair.actions.save_channel import save_channel
from repair.actions.save_limits import save_limits
from repair.actions.save_pipeline import save_pipeline
from repair.actions.save_rule import save_rule
from repair.actions.save_site import save_site
from repair.actions.save_team import save_team
from repair.actions.set_up import FROM_A_FILE

QUOTED = 200


@transaction.atomic
def apply(
    actor: Actor, document: Fields, *, reason: str, tell: Callable[[str], None] = lambda note: None
) -> dict[tuple[str, str], bool]:
    """Save all of a pipeline file or none of it. Say of each table whether it changed.

    `tell` hears of each edit in the console that the file has replaced.
    """
    actor.require(Ability.OPERATE)
    actor = replace(actor, applies_a_file=True)
    config = parse(ConfigFile, document)
    kinds: list[tuple[str, Mapping[str, Fields], Callable[..., bool]]] = [
        ("site", config.site, save_site),
        ("dependency", config.dependency, save_limits),
        ("pipeline", config.pipeline, save_pipeline),
        ("team", config.team, save_team),
        ("rule", config.rule, save_rule),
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
    for (kind, name), did in changed.items():
        for note in _notes_on(f"{kind} {name}", getattr(config, kind)[name], was_saved=did):
            tell(note)
    return changed


def _notes_on(subject: str, table: Fields, *, was_saved: bool) -> Iterator[str]:
    saves = Event.objects.filter(job=None, subject=subject).order_by("-id")
    last, earlier = saves.first(), saves[1:]
    for change in last.changes if last and was_saved else ():
        key, old, new = change["field"], as_text(change["old"]), as_text(change["new"])
        if old == new or key == "public_only":
            continue
        before = next((e for e in earlier if any(c["field"] == key for c in e.changes)), None)
        if key == "credential":
            yield f"The {subject} has a new address, so its typed credential is cleared."
        elif before and before.user_id and before.detail != FROM_A_FILE:
            yield (
                f"This replaces “{key}” of the {subject}, which {before.actor} set in the console "
                f"on {before.at:%Y-%m-%d} with the reason “{before.reason}”. "
                f"It was “{old[:QUOTED]}”, and is now “{new[:QUOTED]}”."
            )
    variable = next((value for key, value in table.items() if key.endswith("_env")), "")
    if variable and (typed := Credential.objects.filter(owner=subject).first()):
        yield f"The {subject} keeps the credential that {typed.typed_by} typed, and not {variable}."
