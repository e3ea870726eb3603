"""The ways in which real services differ from the plain protocol."""

import json

import pytest

from jobs.drafting import client
from jobs.errors import Refusal
from jobs.models import State, TokenUse
from tests.support.scenario import AS_GIVEN
from tests.support.web import completion, says

ANSWER = json.dumps({"body": "Sow {early} in May."})
NO_MAX_TOKENS = (
    "Unsupported parameter: 'max_tokens' is not supported with this model. "
    "Use 'max_completion_tokens' instead."
)


@pytest.fixture
def draft(scenario, model, monkeypatch):
    def draft(*replies, key=1, brief="Say when to sow.", **table):
        scenario.apply(**AS_GIVEN, model=model.table(writes=["body"], **table))
        model.replies += replies
        return scenario.run({"id": str(key), "title": f"Article {key}", "brief": brief})

    monkeypatch.setattr(client, "_reasoning", set())
    return draft


def counting(**usage):
    status, body = says(body="Words.")
    return status, body | {"usage": usage}


def error(status, message, **more):
    return status, {"error": {"message": message, **more}}


def test_a_reasoning_model_works_with_the_defaults_and_gets_room_to_think(draft, model):
    jobs = [draft(error(400, NO_MAX_TOKENS, code="unsupported_parameter")), draft(key=2)]

    limits = [{k: v for k, v in each.sent.items() if "tokens" in k} for each in model.requests]
    assert limits == [{"max_tokens": 4000}, *[{"max_completion_tokens": 20_000}] * 2]
    assert ({job.state for job in jobs}, TokenUse.objects.get().tokens) == (
        {"awaiting_review"},
        240,
    )


@pytest.mark.parametrize(
    ("words", "read", "is_cut"),
    [
        (6000, 4096, True),
        (3600, 4096, True),
        (6000, 2050, True),
        (3000, 4096, False),
        (3000, 3300, False),
    ],
)
def test_a_prompt_that_was_cut_to_the_context_stops_the_job(draft, scenario, words, read, is_cut):
    job = draft(counting(prompt_tokens=read, completion_tokens=9), brief="seed " * words)

    assert (job.code, "body" in scenario.fields(1)) == (
        ("model_input_too_long", False) if is_cut else ("", True)
    )


def test_thinking_that_is_only_in_the_total_counts_towards_the_cap(draft):
    draft(counting(prompt_tokens=100, completion_tokens=20, total_tokens=3120))
    assert TokenUse.objects.get().tokens == 3120


@pytest.mark.parametrize(
    "text",
    [
        f"Here is the page:\n{ANSWER}",
        f"Sure {{as asked}}.\n```json\n{ANSWER}\n```\nAnything else?",
        f'<think>Perhaps {{"body": "No."}}</think>{ANSWER}',
    ],
)
def test_words_around_the_json_are_left_out(draft, scenario, text):
    draft(completion(text))
    assert scenario.fields(1)["body"] == "Sow {early} in May."


def test_of_two_answers_neither_is_guessed_at(draft):
    assert draft(completion(f'For example {{"body": "…"}}, so: {ANSWER}')).code == "model_format"


def test_azures_address_its_header_for_the_key_and_more_headers(draft, model, monkeypatch):
    monkeypatch.setenv("MENDERY_SECRET_MODEL", "a-key-for-tests")
    url = f"{model.url}/v1/chat/completions?api-version=2024-10-21"
    draft(url=url, key_env="MENDERY_SECRET_MODEL", key_header="api-key", headers={"X-Team": "SEO"})

    [request] = model.requests
    sent = [request.headers[name] for name in ("api-key", "X-Team", "Authorization")]
    assert (model.url + request.path, sent) == (url, ["a-key-for-tests", "SEO", None])


@pytest.mark.parametrize(
    "table",
    [
        {"url": "https://a.example/v1?key=abc"},
        {"headers": {"api-key": "abc"}},
        {"headers": {"X-A": "a\nb"}},
    ],
)
def test_neither_may_hold_a_key_or_a_second_header(draft, table):
    with pytest.raises(Refusal, match=r"model"):
        draft(**table)


@pytest.mark.parametrize(
    ("reply", "code", "state"),
    [
        (
            error(
                429, "Request too large for m on tokens per min (TPM).", code="rate_limit_exceeded"
            ),
            "model_input_too_long",
            State.NEEDS_MANUAL_REPAIR,
        ),
        (
            error(403, 'm requires moderation. Your input was flagged for "violence".', code=403),
            "model_refused",
            State.NEEDS_MANUAL_REPAIR,
        ),
        (error(400, "Your credit balance is too low."), "quota_exceeded", State.FAILED_PERMANENT),
        (
            error(402, "It needs fewer max_tokens.", code=402),
            "quota_exceeded",
            State.FAILED_PERMANENT,
        ),
        (
            error(
                429,
                "You exceeded your current quota, check your plan and billing details.",
                code=429,
            ),
            "rate_limited",
            State.RETRY_WAIT,
        ),
        (error(403, "This key may not use that model."), "auth_failed", State.FAILED_PERMANENT),
    ],
)
def test_a_refusal_gets_the_advice_that_helps(draft, model, reply, code, state):
    job = draft(reply)
    assert (job.code, job.state, len(model.requests)) == (code, state, 1)
