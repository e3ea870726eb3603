"""Puts people's questions to models, in a pass. It writes their answers and nothing else."""

from datetime import timedelta

from django.utils import timezone

from jobs.content.fields import unix_lines
from jobs.drafting import client, material, questions
from jobs.engine import holds, records
from jobs.engine.periodic import for_each
from jobs.models import Ask, ModelSuggestion
from jobs.planning.plan import Plan
from jobs.sdk import StepError

GIVEN_UP_AFTER = timedelta(minutes=15)  # Longer than any model's timeout.


def answer_questions() -> int:
    """Answer the oldest waiting question. It takes one at a time, since each may take minutes."""
    waiting, now = ModelSuggestion.objects.filter(answered_at=None), timezone.now()
    unanswered = list(waiting.order_by("id"))
    for each in unanswered:
        if each.started_at and each.started_at < now - GIVEN_UP_AFTER:
            waiting.filter(pk=each.pk).update(answered_at=now, error="It was cut off. Ask again.")
    return for_each([each for each in unanswered if each.started_at is None][:1], _answer)


def _answer(suggestion: ModelSuggestion) -> bool:
    suggestion.started_at = timezone.now()
    untaken = ModelSuggestion.objects.filter(pk=suggestion.pk, started_at=None)
    if not untaken.update(started_at=suggestion.started_at):
        return False
    suggestion.error = "Mendery met an unexpected error."
    try:
        _fill_in(suggestion, Plan.load(suggestion.job), Ask(suggestion.ask))
        suggestion.error = ""
    except StepError as error:
        suggestion.error = records.safe(error)
    finally:
        suggestion.answered_at = timezone.now()
        suggestion.save()
    return True


def _fill_in(suggestion: ModelSuggestion, plan: Plan, ask: Ask) -> None:
    job = plan.job
    if ask not in questions.askable(plan):
        raise StepError("misconfigured", "The job has moved on since this was asked.")
    if (service := client.model_of(job.pipeline).service) in holds.held():
        raise StepError("dependency_unavailable", f"{service} is on hold.")
    question = questions.question_for(plan, ask)
    answer = client.ask(job.pipeline, question, str(job.correlation_id), suggestion.usage)
    suggestion.text = answer.pop(questions.ANSWER, "")
    if ask == Ask.CLASSIFY:
        suggestion.terms = answer
        return
    suggestion.values = {name: unix_lines(text) for name, text in answer.items()}
    strays = material.links_not_given(answer.get("body", ""), plan.fields(), plan.pipeline.site)
    if strays:
        suggestion.text += f" It adds links that are not references: {', '.join(strays[:10])}"
