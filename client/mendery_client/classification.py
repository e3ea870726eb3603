"""Says what an exception means: who must act, in which sentence, and where it was raised."""

import re
import sysconfig
import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any, Literal, get_args

from mendery_client.words import digest, storable, task_label

Kind = Literal["transient", "editor", "engineer"]
Test = type[BaseException] | tuple[type[BaseException], ...] | Callable[[BaseException], object]

CODES = {"transient": "dependency_unavailable", "editor": "task_failed", "engineer": "task_error"}
BY_CLASS_NAME = {  # Names, so that no library has to be installed to be understood.
    "task_failed": re.compile(r"NeedsRepair|ValidationError"),
    "timeout": re.compile(r"\w*Timeout(Error|Exception|Expired)?|(Soft)?TimeLimitExceeded"),
    "connection_lost": re.compile(
        r"\w*Connect(ion|or)?Error|NetworkError|(Remote)?ProtocolError|ChunkedEncodingError"
        r"|IncompleteRead|\w*ServerDisconnected\w*|gaierror"
    ),
    "rate_limited": re.compile(r"RateLimit\w*"),
}
BY_STATUS = {401: "auth_failed", 403: "auth_failed", 408: "timeout", 429: "rate_limited"}
SENTENCES = {
    "timeout": "{task} ran out of time ({error}).",
    "connection_lost": "{task} could not reach a service that it needs ({error}).",
    "rate_limited": "{task} was told to slow down by a service that it needs ({error}).",
    "dependency_unavailable": "{task} needs a service that is not working now ({error}).",
    "auth_failed": "{task} was refused access by a service that it needs ({error}).",
    "task_error": "{task} stopped on an error that its code does not expect ({error}).",
}
LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


class NeedsRepair(Exception):
    """Raise it to give editors a sentence of your own, beside the fields at fault."""

    def __init__(self, message: str, *at_fault: str) -> None:
        super().__init__(message)
        self.at_fault = list(at_fault)


@dataclass(frozen=True)
class Verdict:
    code: str
    message: str
    at_fault: Mapping[str, str] = field(default_factory=dict)
    """A sentence for each argument or field, by the name that the team's code gave it."""
    traceback: str = ""
    place: str = ""
    retry_after: float | None = None


@dataclass(frozen=True)
class Classifier:
    _rules: list[tuple[Test, Kind]] = field(default_factory=list)

    def add(self, test: Test, kind: Kind) -> None:
        if kind not in get_args(Kind):
            raise ValueError(f"The kind must be one of {', '.join(get_args(Kind))}, not {kind!r}.")
        self._rules.insert(0, (test, kind))

    def judge(self, task: str, error: BaseException) -> Verdict:
        known = ((each, code) for each in _causes(error) if (code := self._code_of(each)))
        cause, code = next(known, (error, "task_error"))
        at_fault = _problems_in(cause) if code == "task_failed" else {}
        if code == "task_failed":
            message = " ".join(dict.fromkeys(at_fault.values())) or _text_of(cause)
        else:
            said = ": ".join(filter(None, [type(cause).__name__, storable(str(cause), 300)]))
            message = SENTENCES[code].format(task=task_label(task), error=said)
        lines = "".join(traceback.format_exception(error))
        return Verdict(code, message, at_fault, lines, _place(task, cause), _retry_after(cause))

    def _code_of(self, error: BaseException) -> str | None:
        for test, kind in self._rules:
            if isinstance(error, test) if isinstance(test, type | tuple) else test(error):
                return CODES[kind]
        if status := _status_of(error):
            is_down = status >= HTTPStatus.INTERNAL_SERVER_ERROR
            if code := "dependency_unavailable" if is_down else BY_STATUS.get(status):
                return code
        names = [kind.__name__ for kind in type(error).__mro__]
        return next(
            (c for c, name in BY_CLASS_NAME.items() if any(map(name.fullmatch, names))), None
        )


def for_an_editor(error: BaseException) -> Verdict:
    """Judge as `repairable()` does: every exception is an editor's, in its own words."""
    message, lines = str(error) or type(error).__name__, traceback.format_exception(error)
    at_fault = dict.fromkeys(getattr(error, "at_fault", ()), message)
    return Verdict("task_failed", message, at_fault, "".join(lines))


def _causes(error: BaseException) -> Iterator[BaseException]:
    """Yield an exception, and then those that it only passes on."""
    for _ in range(10):
        yield error
        gave_up = type(error).__name__ == "MaxRetriesExceededError"
        cause = error.__cause__ or (gave_up and error.__context__) or getattr(error, "reason", None)
        if not isinstance(cause, BaseException):
            return
        error = cause


def _status_of(error: BaseException) -> int | None:
    for holder in (getattr(error, "response", None), error):
        for name in ("status_code", "status", "http_status"):
            if isinstance(status := getattr(holder, name, None), int) and 400 <= status < 600:
                return status
    return None


def _retry_after(error: BaseException) -> float | None:
    for holder in (getattr(error, "response", None), error):
        if hasattr(headers := getattr(holder, "headers", None), "get"):
            seconds = str(headers.get("Retry-After"))  # type: ignore[union-attr]
            return float(seconds) if re.fullmatch(r"[0-9]{1,7}", seconds) else None
    return None


def _problems_in(error: Any) -> dict[str, str]:
    """Read the fields at fault from our exception, or Django's, pydantic's, DRF's or the like."""
    if hasattr(error, "at_fault"):
        return dict.fromkeys(error.at_fault, _text_of(error))
    if callable(getattr(error, "errors", None)):
        return {".".join(map(str, each["loc"])): f"{each['msg']}." for each in error.errors()}
    for name in ("message_dict", "detail", "messages"):
        if isinstance(found := getattr(error, name, None), Mapping):
            return {str(key): _joined(said) for key, said in found.items()}
    return {}


def _text_of(error: BaseException) -> str:
    said = getattr(error, "messages", None) or getattr(error, "detail", None) or error
    return _joined(said) or type(error).__name__


def _joined(said: object) -> str:
    return " ".join(map(str, said)) if isinstance(said, list) else str(said)


def _place(task: str, error: BaseException) -> str:
    """Name the team's last line before the error, in a way that outlasts edits around it."""
    frames = traceback.extract_tb(error.__traceback__)
    package = f"/{task.partition('.')[0]}/"
    own = [f for f in frames if package in f.filename or not f.filename.startswith(LIBRARIES)]
    if not frames:
        return type(error).__name__[:70]
    frame = (own or frames)[-1]
    mark = digest([frame.filename.rpartition("/")[2], frame.line])[:4]
    return f"{f'{type(error).__name__} in {frame.name}'[:64]} #{mark}"
