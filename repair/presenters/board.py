"""The editorial board: every stage, with its count and its most urgent jobs."""

from dataclasses import dataclass

from jobs.models import Job, Stage
from repair.queries.counting import JobSet
from repair.queries.queue import listed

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
    if stage == Stage.BLOCKED:  # It has every job that has stopped, and not only the blocked ones.
        return "Needs attention"
    return stage.replace("_", " ").capitalize()


def lanes_of(jobs: JobSet) -> list[tuple[str, list[Column]]]:
    counts = jobs.count_by("stage")
    own_gates = sorted(set(counts) - set(Stage.values))

    ids, shown = jobs.jobs.values_list("id", flat=True), list[int]()
    for stage in counts:
        order = ["-id"] if stage in CLOSED_STAGES else ["-priority", "id"]
        shown += ids.filter(stage=stage).order_by(*order)[:CARDS]
    cards = list(listed(Job.objects.filter(pk__in=shown)).order_by("-priority", "id"))

    def column(stage: str) -> Column:
        own = [job for job in cards if job.stage == stage]
        newest_first = sorted(own, key=lambda job: -job.pk)
        return Column(stage, counts.get(stage, 0), newest_first if stage in CLOSED_STAGES else own)

    lanes: dict[str, list[str]] = {name: list(stages) for name, stages in LANES.items()}
    lanes["Review"][-1:-1] = own_gates
    used = {name: [stage for stage in stages if stage in counts] for name, stages in lanes.items()}
    return [(name, list(map(column, stages))) for name, stages in used.items() if stages]
