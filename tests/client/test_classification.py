"""The exceptions of real libraries, and who must act on each."""

from urllib.error import HTTPError, URLError

import httpx
import pydantic
import pytest
import requests
from celery.exceptions import SoftTimeLimitExceeded
from django.core.exceptions import ValidationError

from mendery_client import NeedsRepair
from mendery_client.classification import Classifier


class Post(pydantic.BaseModel):
    seo: dict[str, int]


def raised(work):
    with pytest.raises(Exception) as caught:  # noqa: PT011
        work()
    return caught.value


def replied(status, **headers):
    request = httpx.Request("GET", "https://api.example")
    return raised(httpx.Response(status, headers=headers, request=request).raise_for_status)


def caused_by(cause):
    error = RuntimeError("Drafting failed.")
    error.__cause__ = cause
    return error


def judge(error, classifier=None):
    return (classifier or Classifier()).judge("blog.tasks.enrich", error)


@pytest.mark.parametrize(
    ("error", "code"),
    [
        (TimeoutError(), "timeout"),
        (SoftTimeLimitExceeded(), "timeout"),
        (httpx.ReadTimeout(""), "timeout"),
        (requests.ConnectTimeout(), "timeout"),
        (ConnectionResetError(), "connection_lost"),
        (httpx.ConnectError(""), "connection_lost"),
        (requests.ConnectionError(), "connection_lost"),
        (URLError(ConnectionRefusedError()), "connection_lost"),
        (replied(429), "rate_limited"),
        (replied(503), "dependency_unavailable"),
        (HTTPError("https://api.example", 502, "Bad Gateway", {}, None), "dependency_unavailable"),
        (caused_by(replied(500)), "dependency_unavailable"),
        (replied(401), "auth_failed"),
        (replied(404), "task_error"),
        (ValueError("x"), "task_error"),
        (ValidationError("Too long."), "task_failed"),
    ],
)
def test_the_defaults(error, code):
    assert judge(error).code == code


def test_an_unexpected_error_is_a_sentence_with_its_type():
    sentence = "Enrich stopped on an error that its code does not expect (KeyError: 'choices')."

    assert judge(KeyError("choices")).message == sentence
    assert judge(replied(429, **{"Retry-After": "120"})).retry_after == 120


@pytest.mark.parametrize(
    ("error", "at_fault"),
    [
        (NeedsRepair("Too low.", "price"), {"price": "Too low."}),
        (ValidationError({"title": ["Too long.", "Rude."]}), {"title": "Too long. Rude."}),
        (raised(lambda: Post(seo={"n": None})), {"seo.n": "Input should be a valid integer."}),
    ],
)
def test_a_validation_error_names_its_fields(error, at_fault):
    verdict = judge(error)

    assert (verdict.at_fault, [verdict.message]) == (at_fault, list(at_fault.values()))


def test_a_teams_rules_come_first_and_the_later_one_wins():
    classifier = Classifier()
    classifier.add((LookupError, TimeoutError), "editor")
    classifier.add(lambda error: "busy" in str(error), "transient")

    codes = [judge(error, classifier).code for error in (TimeoutError(), KeyError("busy"))]
    assert codes == ["task_failed", "dependency_unavailable"]
    with pytest.raises(ValueError, match="transient, editor, engineer"):
        classifier.add(KeyError, "editors")


def test_the_place_is_the_teams_own_line_whatever_the_values():
    def enrich(post):
        post["choices"]
        Post(seo=post["seo"])

    posts = [{}, {"a": 1}, {"choices": 1}, {"choices": 1, "seo": 1}]
    places = [judge(raised(lambda post=post: enrich(post))).place for post in posts]
    assert places[0] == places[1] != places[2]
    assert places[3].startswith("ValidationError in enrich #")
