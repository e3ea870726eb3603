"""The editorial board: every stage, with its count and its most urgent jobs."""

from dataclasses import dataclass

from django.db.models import Count, QuerySet

from jobs.models import Job, Stage
from repair.as_json import listed

CARDS = 4
LANES = {
    "Writing": [Stage.PROPOSED, Stage.READY_FOR_RESEARCH, Stage.BRIEF_DRAFTED, Stage.DRAFT_READY],
    "Review": [
        *(Stage.NEEDS_SOURCE_REVIEW, Stage.NEEDS_INCLUSIVENESS_REVIEW),
        *(Stage.NEEDS_READABILITY_REVIEW, Stage.TECHNICALLY_VALIDATED),
    ],
    "Out": [Stage.APPROVED, Stage.PUBLISHED, Stage.MONITORING],
    "Stopped": [Stage.BLOCKED, Stage.REJECTED],
}
CLOSED_STAGES = (Stage.PUBLISHED, Stage.MONITORING, Stage.REJECTED)


@dataclass(frozen=True)
class Column:
    stage: str
    count: int
    jobs: list[Job]


def stage_label(stage: str) -> str:
    return stage.replace("_", " ").capitalize()


def lanes_of(jobs: QuerySet[Job]) -> list[tuple[str, list[Column]]]:
    counts = dict(jobs.values_list("stage").annotate(count=Count("id")).order_by())
    own_gates = sorted(set(counts) - set(Stage.values))

    def column(stage: str) -> Column:
        order = ["-id"] if stage in CLOSED_STAGES else ["-priority", "id"]
        first = listed(jobs.filter(stage=stage)).order_by(*order)[:CARDS] if stage in counts else []
        return Column(stage, counts.get(stage, 0), list(first))

    lanes: dict[str, list[str]] = {name: list(stages) for name, stages in LANES.items()}
    lanes["Review"][-1:-1] = own_gates
    return [(name, [column(stage) for stage in stages]) for name, stages in lanes.items()]
