from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from django.db import transaction

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.content.paths import slug
from jobs.errors import Refusal
from jobs.models import Pipeline, Site
from jobs.pipelines.bound import connector_for
from jobs.values import Fields, stored_as
from repair.actions.save_pipeline import as_proposed, store_pipeline
from repair.actions.save_site import proposed_site, save_site
from repair.queries.lookups import site_named

REASON = "Set up for a first import."


@dataclass(frozen=True)
class Draft:
    """A new pipeline with the standard steps, on a site that exists or on a new static one."""

    label: str
    site: str = ""
    base_url: str = ""
    key: str = ""
    required: Sequence[str] = ()
    templates: Mapping[str, str] = field(default_factory=dict)
    approval: bool = False

    @property
    def name(self) -> str:
        return name_for(self.label)

    @property
    def new_site(self) -> Fields:
        address = stored_as(self.base_url, "The address")
        return {"kind": "static", "base_url": address, "folder": self.name}

    def table(self, source: Fields) -> Fields:
        parts = {
            "site": self.site or self.name,
            "label": self.label,
            "key": self.key,
            "required": list(self.required),
            "templates": {name: text for name, text in self.templates.items() if text.strip()},
            "gates": ["approval"] if self.approval else [],
            "source": {rule: value for rule, value in source.items() if value},
        }
        table: Fields = stored_as({k: v for k, v in parts.items() if v}, "The pipeline")
        return table


def name_for(label: str) -> str:
    return slug(stored_as(label, "The name"))[:60].strip("-")


@transaction.atomic
def start_pipeline(actor: Actor, draft: Draft, source: Fields | None = None) -> Pipeline:
    unsaved_pipeline(actor, draft, source or {})
    if draft.base_url:
        save_site(actor, draft.name, draft.new_site, reason=REASON, seen={})
    store_pipeline(actor, draft.name, draft.table(source or {}), REASON)
    return Pipeline.objects.get(name=draft.name)


def unsaved_pipeline(actor: Actor, draft: Draft, source: Fields) -> Pipeline:
    """Check a draft, and return the pipeline that it would make, to try that in memory."""
    actor.require(Ability.MANAGE)
    if not draft.name or Pipeline.objects.filter(name__iexact=draft.name).exists():
        raise Refusal("Give the pipeline a name that no other has.", field="label")
    if bool(draft.site) == bool(draft.base_url):
        raise Refusal("Either choose a site, or give the address of a new one.", field="base_url")
    if draft.site:
        site = site_named(draft.site)
        connector = connector_for(site.name, site.definition)
    elif Site.objects.filter(name=draft.name).exists():
        raise Refusal(f"There is a site named {draft.name} already. Choose it.", field="site")
    else:
        site, connector = (
            Site(pk=0, name=draft.name),
            proposed_site(actor, draft.name, draft.new_site),
        )
    pipeline = Pipeline(pk=0, name=draft.name, label=draft.label, site=site)
    return as_proposed(pipeline, draft.table(source), connector)
