"""What a chat completion's reply means. Several kinds of failure arrive with HTTP 200."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from jobs.sdk import StepError, http
from jobs.values import clean_text

NO_MONEY = re.compile(r"insufficient_(quota|credits|funds|balance)|billing")
# Not "billing" or "quota", which Gemini says of a limit that passes within a minute.
SAYS_NO_MONEY = re.compile(
    r"credit balance|spending limit|insufficient (balance|credits|funds)"
    r"|(any|more|available) credits"
)
TOO_LONG = re.compile(r"context[ _](length|size|window)|too many tokens|request too large")
FILTERED = re.compile(r"content_(filter|policy)|moderation")
SAYS_FILTERED = re.compile(r"moderation|flagged")
PIECES = re.compile(r"\w+|[^\w\s]+")  # A tokeniser makes about one token of each, or more.
SMALLEST_CONTEXT = 1000
MOST_OBJECTS_TRIED = 20

Shape = Mapping[str, Sequence[str]]
"""The keys of an answer. Each holds text: any, or one of those listed."""


class ReasoningModel(StepError):
    """The model has refused `max_tokens`, as OpenAI's reasoning models do."""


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
    words = said.lower()
    if (
        status == 400
        and "max_tokens" in words
        and "max_completion_tokens" in words
        and "support" in words
    ):
        raise ReasoningModel("misconfigured", f"{service} does not take this request: {said}")
    if status == 402 or NO_MONEY.search(marks) or SAYS_NO_MONEY.search(words):
        code, what = "quota_exceeded", f"{service} says that our quota or balance has run out"
    elif FILTERED.search(marks) or (status == 403 and SAYS_FILTERED.search(words)):
        code, what = "model_refused", "The model refused"
    elif status == 413 or (status < 500 and TOO_LONG.search(f"{marks} {words}")):
        code, what = "model_input_too_long", "The brief and the references are too long"
    elif code in ("content_refused", "cms_conflict"):
        code, what = "misconfigured", f"{service} does not take this request (HTTP {status})"
    # A refusal of a key may quote part of it.
    message = f"{what}: {said}" if said and code != "auth_failed" else f"{what}."
    raise StepError(code, message, endpoint=endpoint, retry_after=failure.retry_after)


def tokens_in(body: Mapping[str, Any]) -> tuple[int, int] | None:
    """Return the tokens read and written. Gemini counts its thinking only in the total."""
    usage = _table(body.get("usage"))
    sent, written, total = (usage.get(f"{n}_tokens") for n in ("prompt", "completion", "total"))
    if not (isinstance(sent, int) and 0 <= sent < 10**9):
        return None
    counts = [
        n for n in (written, total - sent if isinstance(total, int) else None) if isinstance(n, int)
    ]
    return (sent, min(max(counts), 10**9)) if counts and max(counts) >= 0 else None


def check_all_was_read(service: str, prompt: str, tokens: int) -> None:
    """Fail if the server has cut the prompt to its context and said nothing, as Ollama does.

    It has then counted too few tokens for the text, or just as many as a usual context holds.
    """
    fills_a_context = 1 in (tokens.bit_count(), (tokens + 1).bit_count())
    too_few = len(prompt) / 4 if fills_a_context else 0.8 * len(PIECES.findall(prompt))
    if SMALLEST_CONTEXT <= tokens < too_few:
        raise StepError(
            "model_input_too_long",
            f"{service} read only {tokens:,} tokens of the brief and the references, and dropped "
            "the rest. Its context is too small.",
        )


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
    answer = _parsed(text, shape)
    for key, choices in shape.items():
        value = answer.get(key)
        if not (isinstance(value, str) and value.strip()) or (choices and value not in choices):
            raise StepError("model_format", f"The model's answer has no usable “{key}”.")
    return {key: clean_text(answer[key]).strip() for key in shape}


def _parsed(text: str, shape: Shape) -> dict[str, Any]:
    """Return the one JSON object among any thinking, code fence or sentences around it."""
    if text.lstrip().startswith("<think>"):
        text = text.partition("</think>")[2]
    found, end, decoder = list[dict[str, Any]](), 0, json.JSONDecoder(strict=False)
    for brace in islice(re.finditer(r'\{\s*["}]', text), MOST_OBJECTS_TRIED):
        if brace.start() >= end:
            with suppress(ValueError, RecursionError):
                value, end = decoder.raw_decode(text, brace.start())
                found.append(value)
    whole = [each for each in found if each.keys() >= shape.keys()] or found[:1]
    if not whole or any(each != whole[0] for each in whole):
        raise StepError("model_format", "The model's answer is not the JSON asked for.")
    return whole[0]


def _choice(body: Mapping[str, Any]) -> dict[str, Any]:
    choices = body.get("choices")
    return _table(choices[0]) if isinstance(choices, list) and choices else {}


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
