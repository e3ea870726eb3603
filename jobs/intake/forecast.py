"""Foretells how an import's jobs will end, by running their quick steps in memory."""

from collections import ChainMap, Counter
from dataclasses import asdict, dataclass, field
from itertools import count
from typing import Literal

from django.utils import timezone

from jobs.content import checks
from jobs.content.fields import FAULT, VISIBILITY
from jobs.content.paths import path_key
from jobs.engine import work
from jobs.engine.opening import UNSAVED_JOB, job_to_be, new_job
from jobs.engine.preview import Preview, preview
from jobs.intake.claims import StoredClaims
from jobs.intake.rows import Row
from jobs.models import Page, Pipeline, Reservation, State, Visibility
from jobs.planning import unsent
from jobs.planning.contract import contract_of, pipeline_of
from jobs.planning.disagreements import Comparison, gives_way
from jobs.planning.plan import Plan
from jobs.planning.work import source_set_aside
from jobs.sdk import Problem
from jobs.values import Fields, clean_text, digest

SAMPLES = 3
LONGEST_SAMPLE = 200_000
LIVE = "live "
"""Before a path's key, among the claims: its page will be live and indexable."""
Outcome = Literal["live", "review", "scheduled", "unsent", "untried"]


@dataclass
class Forecast:
    """How the new and changed rows will end. `complete` says that every row has been read."""

    live: int = 0
    review: int = 0
    stop: dict[str, int] = field(default_factory=dict)
    scheduled: int = 0
    unsent: int = 0
    """Their job is paused or waits for a person, or their page stays withdrawn."""
    untried: int = 0
    """They need the result of a step that cannot be tried ahead, such as a model's draft."""
    complete: bool = False
    read: int = 0
    untried_steps: list[str] = field(default_factory=list)
    examples: dict[str, str] = field(default_factory=dict)
    """For each failure code, the first row that stops on it."""


class Forecaster:
    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline, self.forecast = pipeline, Forecast()
        self.samples: list[Fields] = []
        self.claims, self.page_ids = StoredClaims(pipeline), count(-1, -1)
        self.awaiting = Counter[tuple[str, str, Outcome]]()
        """The rows that stop only until a path is live: that path, the code, and their end."""

    def see_row(self, row: Row, page: Page | None) -> None:
        self.see_plan(self._changed(row, page) if page else self._new(row), row.origin)

    def see_plan(self, plan: Plan, origin: str) -> Preview | None:
        """Count how a job would end. Return its preview, unless it would not run."""
        job = plan.job
        if (
            job.state == State.PAUSED
            or job.awaits_decision
            or (job.in_repair and unsent.authors(job))
        ):
            self._count("unsent")
            return None
        claims, forecast = ChainMap[str, Reservation]({}, self.claims), self.forecast
        result = preview(plan, claims=claims)
        plan.job.page.title = plan.job.page.title_from(result.fields)
        self.claims.update(claims.maps[0])
        labels = [*forecast.untried_steps, *(step.label for step in result.unchecked)]
        forecast.untried_steps = list(dict.fromkeys(labels))
        if (problem := _problem_of(plan, result)) is None:
            outcome = "untried" if result.problems else _outcome_of(result.plan)
            self._count(outcome)
            if outcome in ("live", "review") and result.content.indexable:
                self.claims.update(_as_live(claims.maps[0]))
            if not result.problems:
                self._keep_as_sample(result)
            return result
        forecast.stop[problem.code] = forecast.stop.get(problem.code, 0) + 1
        forecast.examples.setdefault(problem.code, clean_text(f"{origin}: {problem.message}", 500))
        if result.awaited_path:
            self.awaiting[
                path_key(result.awaited_path), problem.code, _outcome_of(result.plan)
            ] += 1
        return result

    def finish(self) -> None:
        """Count the rows that name another row as their canonical, and so go on by themselves."""
        for (path, code, outcome), rows in self.awaiting.items():
            if LIVE + path in self.claims:
                self._count(outcome, rows)
                self.forecast.stop[code] -= rows
        self.forecast.stop = dict((+Counter(self.forecast.stop)).most_common())
        self.forecast.complete = True
        self.claims.file.close()

    def _count(self, outcome: Outcome, rows: int = 1) -> None:
        setattr(self.forecast, outcome, getattr(self.forecast, outcome) + rows)

    def _keep_as_sample(self, result: Preview) -> None:
        if len(self.samples) < SAMPLES and len(result.content.html) < LONGEST_SAMPLE:
            self.samples.append({"address": result.address, "content": asdict(result.content)})

    def _new(self, row: Row) -> Plan:
        pipeline = self.pipeline
        page = Page(pk=next(self.page_ids), site=pipeline.site, pipeline=pipeline, key=row.key)
        page.source, page.origin, page.terms = {}, row.origin, row.terms
        job = new_job(page, pipeline)
        job.pk = UNSAVED_JOB
        return Plan(job, pipeline_of(job), dict(row.source), {}, {}, {}, contract_of(job), {})

    def _changed(self, row: Row, page: Page) -> Plan:
        """Return the plan that the page's job would have, once it has taken the row."""
        page.pipeline, page.origin, page.terms = self.pipeline, row.origin, row.terms
        plan, changed = Plan.load(job_to_be(page, self.pipeline)), work.changed_by(page, row.source)
        faults = row.source.get(FAULT, [])
        if any(each.field not in changed for each in source_set_aside(page)):
            faults += [
                each for each in plan.source.get(FAULT, []) if each["code"] == "work_set_aside"
            ]
        plan.source = {name: value for name, value in plan.source.items() if name not in changed}
        plan.source |= {name: value for name, value in row.source.items() if name in changed}
        definition, overrides = plan.pipeline.definition, list(plan.overrides.values())
        comparison = Comparison(definition, plan.source, overrides)
        kept = (o for o in overrides if not gives_way(o, comparison.theirs(o), definition))
        plan.overrides = {each.field: each for each in kept}
        page.source_digest = digest(plan.source)
        plan.source[FAULT] = faults
        return plan


def _as_live(claims: Fields) -> dict[str, Reservation]:
    return {LIVE + key: claim for key, claim in claims.items() if claim.path}


def _problem_of(plan: Plan, result: Preview) -> Problem | None:
    if result.problems and result.missing_output:
        return next(iter(checks.source_fault(plan.fields())), None)
    is_hidden = not (result.content.indexable or VISIBILITY in plan.overrides)
    if result.passes and is_hidden and (why_not := plan.pipeline.why_not_unlist):
        return Problem("cannot_unlist", why_not)
    return next(iter(result.problems), None)


def _outcome_of(plan: Plan) -> Outcome:
    if plan.pending_gates():
        return "review"
    is_withdrawn = getattr(plan.overrides.get(VISIBILITY), "value", "") == Visibility.WITHDRAWN
    if is_withdrawn or not any(step.publishes for step in plan.pipeline.steps):
        return "unsent"
    begins = plan.publish_at()
    return "scheduled" if begins and begins > timezone.now() else "live"
