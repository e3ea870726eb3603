from django.db import transaction

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine.opening import new_job, save_new
from jobs.engine.transitions import recorded
from jobs.errors import Refusal
from jobs.models import Action, Job, Page, Pipeline, Stage
from jobs.models.blob import pack
from jobs.models.event import Change
from jobs.models.page import TITLE_LENGTH
from jobs.pipelines.bound import current
from jobs.values import Fields, clean_text, digest
from repair.actions.contract_changes import apply_terms
from repair.actions.import_pages import check_has_pages


@transaction.atomic
def propose(actor: Actor, pipeline: Pipeline, *, title: str, terms: Fields, key: str = "") -> Job:
    """Put a new page on the board. Nothing runs until a lead accepts it and someone writes it."""
    actor.require(Ability.CONTRIBUTE)
    title = clean_text(" ".join(title.split()))
    if not 0 < len(title) <= TITLE_LENGTH:
        raise Refusal(f"Give it a title of up to {TITLE_LENGTH} characters.", field="title")
    check_has_pages(pipeline)

    page = Page(site_id=pipeline.site_id, pipeline=pipeline, title=title, imported=False)
    page.place = next(Page.places(pipeline.site_id))
    page.key, page.origin = key or f"proposal-{page.uuid.hex[:12]}", f"a proposal by {actor.name}"
    if Page.objects.filter(site=pipeline.site_id, key=page.key).exists():
        raise Refusal("This has been proposed already.")
    key_field = current(pipeline).definition.key
    source = ({key_field: page.key} if key_field else {}) | {"title": title}
    [page.source], page.source_digest = pack(source), digest(source)
    page.save()

    [job] = save_new([new_job(page, pipeline)], actor, "Proposed.")
    changes = [Change(field="title", old=None, new=title), *apply_terms(actor, job, terms)]
    with recorded(job, Action.PROPOSED, actor, changes=changes):
        job.pause()
        job.parked_at = Stage.PROPOSED
    return job
