"""A contract in words, for someone who is new to the job."""

from jobs.pipelines.bound import step_label
from jobs.pipelines.contract_schema import Contract
from jobs.pipelines.gates import step_name_of
from jobs.sdk import Effect
from jobs.values import as_text, is_blank

LABELS = {
    "goal": "Goal",
    "kind": "Kind of work",
    "topic": "Topic or URL",
    "cluster": "Topic cluster",
    "demand": "Demand",
    "reader": "Target reader",
    "question": "Primary question",
    "references": "References",
    "link_targets": "Internal link targets",
    "output_format": "Output format",
    "evidence": "Evidence needed",
    "completion": "Complete when",
    "notes": "Notes",
    "owner": "Owner",
    "priority": "Priority",
    "due": "Due",
    "publish_after": "Publish no earlier than",
    "monitor_days": "Days to watch it when live",
    "risk": "Risk",
    "gates": "Not published before",
    "allowed": "Allowed actions",
    "forbidden": "Forbidden actions",
    "retry_limit": "Retry limit",
}


def gates_in_words(gates: list[str]) -> list[str]:
    return [step_label(step_name_of(gate)) for gate in gates]


def in_words(contract: Contract) -> list[tuple[str, list[str]]]:
    """Return each term that says something, as a label and lines."""
    terms = contract.model_dump()
    terms["gates"] = gates_in_words(contract.gates)
    terms["forbidden"] = [Effect(effect).label for effect in contract.forbidden]
    terms["allowed"] = [Effect(effect).label for effect in contract.allowed] or ["none"]
    if len(contract.allowed) == len(Effect):
        terms["allowed"] = []
    terms["kind"] = contract.kind.replace("_", " ")
    terms["demand"] = None if contract.demand is None else f"{contract.demand:,}"
    terms["publish_after"] = contract.publish_at and f"{contract.publish_at:%Y-%m-%d %H:%M} UTC"
    terms["monitor_days"] = contract.monitor_days or None
    return [
        (label, value if isinstance(value, list) else [as_text(value)])
        for term, label in LABELS.items()
        if not is_blank(value := terms[term])
    ]
