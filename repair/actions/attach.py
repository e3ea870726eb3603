from django.db import transaction

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.models import Action, Attachment, Event, Job
from jobs.models.event import Change
from jobs.values import clean_text, is_web_address

LARGEST_FILE = 10_000_000


@transaction.atomic
def attach(
    actor: Actor,
    job: Job,
    *,
    title: str = "",
    url: str = "",
    file_name: str = "",
    file: bytes | None = None,
) -> Attachment:
    """Add a link or a file to the evidence of the job's page. It can never be taken away."""
    actor.require(Ability.CONTRIBUTE)
    url = clean_text(url.strip())
    if bool(url) == (file is not None):
        raise Refusal("Give either a link or a file.")
    if url and not (is_web_address(url) and len(url) <= 2000):
        raise Refusal("A link must start with https:// or http://.")
    if file is not None and not 0 < len(file) <= LARGEST_FILE:
        raise Refusal(f"A file must hold something, and at most {LARGEST_FILE // 1_000_000} MB.")
    attachment = Attachment.objects.create(
        page_id=job.page_id,
        title=clean_text(title.strip() or file_name or url, 300),
        url=url,
        file_name=clean_text(" ".join(file_name.split()), 300),
        file=file,
        author=actor.name,
    )
    change = Change(field="evidence", old=None, new=attachment.title)
    Event.log(Action.ATTACHED, actor, job=job, changes=[change])
    return attachment
