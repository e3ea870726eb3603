from collections.abc import Mapping, Sequence

from django.db import transaction

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.content.paths import slug
from jobs.errors import Refusal
from jobs.models import Pipeline, Site
from jobs.values import stored_as
from repair.actions.save_pipeline import store_pipeline
from repair.actions.save_site import store_site
from repair.queries.lookups import site_named

REASON = "Set up for a first import."


@transaction.atomic
def start_pipeline(
    actor: Actor,
    *,
    label: str,
    site: str = "",
    base_url: str = "",
    key: str = "",
    required: Sequence[str] = (),
    templates: Mapping[str, str] | None = None,
    approval: bool = False,
) -> Pipeline:
    """Create a pipeline with the standard steps, on a site that exists or on a new static one."""
    actor.require(Ability.MANAGE)
    name = slug(stored_as(label, "The name"))[:60].strip("-")
    if not name or Pipeline.objects.filter(name=name).exists():
        raise Refusal("Give the pipeline a name that no other has.", field="label")
    if bool(site) == bool(base_url):
        raise Refusal("Either choose a site, or give the address of a new one.", field="base_url")
    if base_url:
        if Site.objects.filter(name=name).exists():
            raise Refusal(f"There is a site named {name} already. Choose it.", field="site")
        store_site(
            actor,
            name,
            {"kind": "static", "base_url": stored_as(base_url, "The address"), "folder": name},
            REASON,
        )
    parts = {
        "site": site_named(site or name).name,
        "label": label,
        "key": key,
        "required": list(required),
        "templates": {field: text for field, text in (templates or {}).items() if text.strip()},
        "gates": ["approval"] if approval else [],
    }
    definition = {part: value for part, value in parts.items() if value}
    store_pipeline(actor, name, stored_as(definition, "The pipeline"), REASON)
    return Pipeline.objects.get(name=name)
