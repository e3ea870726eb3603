from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.content import images as references
from jobs.errors import Refusal
from jobs.intake import images
from jobs.models import Job
from jobs.policy.routing import check_may_repair
from repair.actions.base import check_open


def add_image(actor: Actor, job: Job, *, name: str, data: bytes) -> str:
    """Store an image, and return how a text names it. It goes live only with a text that does."""
    actor.require(Ability.REPAIR)
    check_may_repair(actor, job)
    check_open(job)
    if len(data) > images.MOST_BYTES:
        raise Refusal(f"An image may have at most {images.MOST_BYTES // 1_000_000} MB.")
    if (kind := images.kind_of(data, name)) is None:
        raise Refusal("Choose a PNG, JPEG, GIF, WebP or AVIF image.")
    images.keep(*kind, data)
    return references.reference_to(kind[1])
