"""What a chat completion's reply means. Several kinds of failure arrive with HTTP 200."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from jobs.sdk import StepError, http
from jobs.values import clean_text

NO_MONEY = re.compile(r"insufficient_(quota|credits|funds|balance)|billing")
TOO_LONG = re.compile(r"context[ _](length|size|window)|too many tokens")
FILTERED = re.compile(r"content_(filter|policy)|moderation")
WRAPPED = re.compile(r"(?:<think>.*?</think>)?\s*(?:```(?:json)?(.*)```|(.*))", re.DOTALL)

Shape = Mapping[str, Sequence[str]]
"""The keys of an answer. Each holds text: any, or one of those listed."""


def check_status(service: str, reply: http.Reply, endpoint: str) -> None:
    value = reply.value()
    body = _table(value[0] if isinstance(value, list) and value else value)
    error = body.get("error") or _choice(body).get("error")
    if reply.status < 300 and not error:
        return
    given = _table(error).get("code")
    status = reply.status if reply.status >= 300 else given if isinstance(given, int) else 502
    said = clean_text(str(_table(error).get("message") or error or ""), http.QUOTED_CHARACTERS)
    marks = f"{given} {_table(error).get('type')}".lower()
    failure = http.error_for(service, replace(reply, status=status, body=b""), endpoint)
    code, what = failure.code, str(failure).removesuffix(".")
    if NO_MONEY.search(marks):
        code, what = "quota_exceeded", f"{service} says that our quota has run out"
    elif FILTERED.search(marks):
        code, what = "model_refused", "The model refused"
    elif status == 413 or (status < 500 and TOO_LONG.search(f"{marks} {said.lower()}")):
        code, what = "model_input_too_long", "The brief and the references are too long"
    elif code in ("content_refused", "cms_conflict"):
        code, what = "misconfigured", f"{service} does not take this request (HTTP {status})"
    # A refusal of a key may quote part of it.
    message = f"{what}: {said}" if said and code != "auth_failed" else f"{what}."
    raise StepError(code, message, endpoint=endpoint, retry_after=failure.retry_after)


def tokens_in(body: Mapping[str, Any]) -> tuple[int, int] | None:
    sent, written = (_table(body.get("usage")).get(f"{n}_tokens") for n in ("prompt", "completion"))
    if isinstance(sent, int) and isinstance(written, int) and 0 <= min(sent, written) < 10**9:
        return sent, min(written, 10**9)
    return None


def answer_in(service: str, body: Mapping[str, Any], shape: Shape) -> dict[str, str]:
    """Return the answer, with only the keys that were asked for, whatever else the model sent."""
    choice = _choice(body)
    if not choice:
        raise StepError("misconfigured", f"{service} did not answer with a chat completion.")
    message, reason = _table(choice.get("message")), choice.get("finish_reason")
    if reason == "length":
        raise StepError("model_cut_off", "The model reached its limit before it had finished.")
    if message.get("refusal") or reason == "content_filter":
        why = clean_text(str(message.get("refusal") or ""), http.QUOTED_CHARACTERS)
        raise StepError("model_refused", f"The model refused: {why or 'its filter stopped it.'}")
    if not isinstance(text := message.get("content"), str) or not text.strip():
        raise StepError("model_format", "The model's answer is empty.")
    answer = _parsed(text)
    for key, choices in shape.items():
        value = answer.get(key)
        if not (isinstance(value, str) and value.strip()) or (choices and value not in choices):
            raise StepError("model_format", f"The model's answer has no usable “{key}”.")
    return {key: clean_text(answer[key]).strip() for key in shape}


def _parsed(text: str) -> dict[str, Any]:
    found = WRAPPED.fullmatch(text.strip())
    try:
        return _table(json.loads(found[1] or found[2] or "" if found else "", strict=False))
    except (ValueError, RecursionError):
        raise StepError("model_format", "The model's answer is not the JSON asked for.") from None


def _choice(body: Mapping[str, Any]) -> dict[str, Any]:
    choices = body.get("choices")
    return _table(choices[0]) if isinstance(choices, list) and choices else {}


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
