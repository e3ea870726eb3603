"""Review gates, and where they stand among a pipeline's steps."""

from collections.abc import Sequence
from dataclasses import dataclass

from jobs.content import details
from jobs.content.fields import IMAGES, MOVED_LINKS, PASSAGES
from jobs.content.reported import is_task_step
from jobs.pipelines.schema import GateDefinition, PipelineDefinition

APPROVAL = "approval"
SENSITIVE = "sensitive_change"
"""No pipeline lists it: a page gets it when a person edits one of the `sensitive` fields."""
STANDARD_GATES = {
    "source": [
        "Every figure and claim is backed by a reference",
        "The references are current, and say what the page says they do",
    ],
    "inclusiveness": [
        "It assumes nothing about the reader's body, family, income or background",
        "People are described as they would describe themselves",
    ],
    "readability": [
        "The main question is answered near the top",
        "Terms are explained, and sentences can be read once",
    ],
    APPROVAL: ["The title, description and URL are right", "It is ready for the public"],
}
TEXT = ("title", "description", "body")
ADDRESSING = ("path", "canonical", "robots")
SEEN = (*TEXT, IMAGES, PASSAGES)
EVERYTHING = (*SEEN, *ADDRESSING, *details.FIELDS, "links", MOVED_LINKS)


@dataclass(frozen=True)
class Gate:
    name: str
    reviewers: Sequence[str]
    checklist: Sequence[str]
    covers: tuple[str, ...]
    """The fields whose change lapses an approval."""

    @property
    def step_name(self) -> str:
        return step_name_of(self.name)

    @property
    def label(self) -> str:
        return self.step_name.replace("_", " ").capitalize()


def step_name_of(gate: str) -> str:
    return gate if gate == APPROVAL else f"{gate}_review"


def is_gate_step(step_name: str) -> bool:
    return step_name == APPROVAL or (step_name.endswith("_review") and not is_task_step(step_name))


def gate_named(name: str, pipeline: PipelineDefinition) -> Gate:
    own = pipeline.gate.get(name) or GateDefinition()
    checklist = STANDARD_GATES.get(name, []) if own.checklist is None else own.checklist
    covers = {APPROVAL: EVERYTHING, SENSITIVE: tuple(pipeline.sensitive)}.get(name, SEEN)
    return Gate(name, own.reviewers, checklist, covers)
