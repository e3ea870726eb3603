"""Fixes that can be worked out with no model. A person applies them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from jobs.content.fields import is_internal
from jobs.content.markdown import cut_at_word
from jobs.errors import nearest
from jobs.models import Page
from jobs.pipelines import templates
from jobs.pipelines.gates import step_name_of
from jobs.planning.plan import Plan
from jobs.publishing.canonicals import better_target
from jobs.publishing.free_paths import free_path
from jobs.values import Fields, as_text
from repair.actions.take_url import wanted_path

PLAIN_CALL = re.compile(r"\{\{-?\s*(\w+)\s*-?\}\}")
LONGEST_QUOTED_VALUE = 200
REVIEW_AGAIN_AFTER = timedelta(days=365)


@dataclass(frozen=True)
class Suggestion:
    field: str
    label: str
    wording: str
    passage: str = ""
    """What the wording replaces. Without one, it replaces the whole value."""


def suggestions_for(plan: Plan) -> list[Suggestion]:
    failure, fields = plan.job.failure, plan.fields()
    found = [*_reviewers_wording(plan), *_free_url(plan)]
    for problem in failure.problems if failure else []:
        name, text = problem["field"], as_text(fields.get(problem["field"]))
        limit = plan.pipeline.definition.limits.get(name)
        if problem["code"] == "too_long" and name != "body" and limit and limit.max:
            ending = "…" if name == "description" else ""  # Only a sentence can trail off.
            found.append(Suggestion(name, "Cut it at a word", cut_at_word(text, limit.max, ending)))
        elif problem["code"] == "invalid_canonical" and problem["page"]:
            url = better_target(Page.objects.get(pk=problem["page"]))
            if url not in ("", plan.job.page.url):
                found.append(Suggestion(name, "Use this target", url))
        elif problem["code"] == "review_due":
            day = timezone.now().date() + REVIEW_AGAIN_AFTER
            found.append(Suggestion(name, "Review it again in a year", str(day)))
        elif problem["code"] == "leftover_template":
            found += _values_for_calls(name, problem["message"], fields)
    return list(dict.fromkeys(found))


def template_fix(plan: Plan) -> Suggestion | None:
    """Suggest the page's nearest field, for a template that uses one which the page lacks."""
    failure = plan.job.failure
    source = failure and plan.pipeline.definition.templates.get(failure.field)
    if not (failure and source and failure.code == "template_error"):
        return None
    known = [name for name in plan.fields() if not is_internal(name)]
    for variable in templates.variables(source):
        if f"“{variable}”" in failure.message and (meant := nearest(variable, known)):
            return Suggestion(failure.field, f"Use “{meant}” in the template", meant, variable)
    return None


def _reviewers_wording(plan: Plan) -> Iterator[Suggestion]:
    for gate, review in plan.reviews.items():
        if plan.job.failure and step_name_of(gate) == plan.job.step and review.suggestion:
            yield Suggestion(label="Use this wording", **review.suggestion)


def _free_url(plan: Plan) -> Iterator[Suggestion]:
    job, path = plan.job, ""
    if wanted := wanted_path(job):
        path = free_path(job.page, wanted.path, wanted.page)
    elif job.failure and job.failure.cause[1:] == ("cms_conflict", "path"):
        path = free_path(job.page, as_text(plan.fields().get("path")), None)
    if path:
        yield Suggestion("path", "Use this free URL", path)


def _values_for_calls(name: str, message: str, fields: Fields) -> Iterator[Suggestion]:
    known = [each for each in fields if not is_internal(each) and each != name]
    for call in PLAIN_CALL.finditer(message):
        meant = nearest(call[1], known, cutoff=0.7)
        if meant and 0 < len(value := as_text(fields[meant])) <= LONGEST_QUOTED_VALUE:
            yield Suggestion(name, f"Put in the value of “{meant}”", value, call[0])
