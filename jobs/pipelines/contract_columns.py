"""Reads the terms of a contract, such as demand, from a row's fields."""

import re
from typing import get_args

from jobs.errors import Refusal
from jobs.pipelines.contract_schema import Contract, Importable
from jobs.pipelines.explain import parse
from jobs.pipelines.schema import PipelineDefinition
from jobs.values import Fields, Value, as_text, is_blank

WHOLE_NUMBER = re.compile(r"\d{1,12}|\d{1,3}([,. \xa0\u202f']\d{3}){1,3}")


def terms_in(fields: Fields, pipeline: PipelineDefinition) -> tuple[dict[str, Value], list[str]]:
    """Return a row's terms, and a sentence for each that was left out as unreadable."""
    terms, faults = {}, []
    for term in get_args(Importable):
        value = fields.get(pipeline.contract.columns.get(term, term))
        if is_blank(value):
            continue
        try:
            terms[term] = getattr(parse(Contract, {term: _typed(term, value)}), term)
        except Refusal as refusal:
            faults.append(f"{refusal} It is left out of the job's assignment.")
    return terms, faults


def whole_number(text: str) -> int | None:
    text = re.sub(r"[.,]00?$", "", text)
    return int(re.sub(r"\D", "", text)) if WHOLE_NUMBER.fullmatch(text) else None


def _typed(term: str, value: Value) -> Value:
    text = as_text(value)
    if term == "demand" and (number := whole_number(text)) is not None:
        return number
    if term in ("references", "link_targets"):
        items = value if isinstance(value, list) else re.split(r"\n|\s\|\s|;\s", text)
        return [as_text(item).strip() for item in items if not is_blank(item)]
    return text
