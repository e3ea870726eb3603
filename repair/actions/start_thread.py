from typing import Annotated

from pydantic import Field

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.content import passages
from jobs.content.markdown import cut_at_word
from jobs.content.passages import Span, squeezed
from jobs.engine.locks import lock_job
from jobs.errors import Refusal, did_you_mean
from jobs.models import Action, Job, Thread
from jobs.models.blob import pack
from jobs.pipelines.gates import TEXT
from jobs.planning.plan import Plan
from jobs.values import clean_text
from repair.actions.base import check_open
from repair.actions.comment import log_comment
from repair.actions.declaration import job_action
from repair.actions.overrides import cleaned, editable_fields
from repair.queries.threads import Displayed

LONGEST_PASSAGE = 5000


@job_action(Ability.CONTRIBUTE, Action.COMMENTED, route="threads")
def start_thread(
    actor: Actor,
    job: Job,
    *,
    text: str = "",
    quote: Annotated[str, Field(description="the passage as displayed, or none for it all")] = "",
    replacement: Annotated[str | None, Field(description="empty to suggest deleting it")] = None,
    field: Annotated[str, Field(description="by default, wherever the quote is")] = "",
    occurrence: Annotated[int | None, Field(description="which one, counted from 1")] = None,
) -> Job:
    """Comment on a passage or a whole field, and perhaps suggest what should replace it."""
    job = lock_job(job)
    check_open(job)
    assert actor.user
    displayed = Displayed(Plan.load(job))
    field, span = _locate(displayed, field, clean_text(quote), occurrence)
    whole = displayed.text_of(field)
    if max(span.end - span.start, len(replacement or "")) > LONGEST_PASSAGE:
        raise Refusal(f"Keep a passage and its replacement under {LONGEST_PASSAGE:,} characters.")
    if replacement is not None:
        replacement = clean_text(replacement).strip()
        if replacement.split() == span.of(whole).split():
            raise Refusal("The replacement is the same as the passage.", field="replacement")
        cleaned(displayed.plan, field, displayed.with_replacement(field, span, replacement))
    thread = Thread.objects.create(
        job=job,
        author=actor.user,
        field=field,
        seen=pack({"text": whole})[0],
        start=span.start,
        quote=span.of(whole),
        replacement=replacement,
    )
    if not text.strip() and replacement is not None:
        text = "I suggest this wording." if replacement else "I suggest deleting this."
    log_comment(actor, job, text, thread)
    return job


def commentable_fields(plan: Plan) -> list[str]:
    names = plan.task.names if plan.task else ["body", *TEXT, "path", *editable_fields(plan)]
    return list(dict.fromkeys(names))


def _locate(
    displayed: Displayed, field: str, quote: str, occurrence: int | None
) -> tuple[str, Span]:
    """Return the field and the place that a comment is about, or refuse if that is in doubt."""
    known = commentable_fields(displayed.plan)
    if field and field not in known:
        raise Refusal(f"There is no field “{field}”.{did_you_mean(field, known)}", field="field")
    if not squeezed(quote):
        if field in ("", "body") and not (field and displayed.plan.task):
            raise Refusal("Choose the passage that the comment is about.", field="quote")
        return field, Span(0, len(displayed.text_of(field)))
    named = cut_at_word(passages.one_line(quote), 80)
    for name in [field] if field else known:
        text = displayed.text_of(name)
        if not (found := passages.find(text, quote)):
            continue
        if occurrence is None:
            found = [span for span in found if passages.is_whole_words(text, span)] or found
        if not 1 <= (occurrence or len(found)) <= (len(found) if occurrence else 1):
            times = "once" if len(found) == 1 else f"{len(found)} times"
            raise Refusal(
                f"“{named}” stands {times} in “{displayed.plan.label_of(name)}”. "
                "Quote more of it, or say which occurrence you mean.",
                field="quote",
            )
        return name, found[(occurrence or 1) - 1]
    where = f"“{displayed.plan.label_of(field)}”" if field else "the page"
    raise Refusal(f"“{named}” is not in {where} as it reads now.", field="quote")
