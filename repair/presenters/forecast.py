"""An import's forecast, in words."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from jobs.intake.forecast import Forecast
from jobs.models import Upload
from jobs.sdk import Content
from jobs.sdk.codes import look_up
from repair.presenters.reader import reader_html

OUTCOMES = {
    "live": ("will be published", "good"),
    "review": ("will wait for review", "busy"),
    "scheduled": ("will wait for their date", "busy"),
    "unsent": ("will not be sent, being paused, withdrawn or in someone's hands", "quiet"),
    "untried": ("cannot be foretold", "quiet"),
}


@dataclass(frozen=True)
class Line:
    count: int
    words: str
    tone: str
    example: str = ""


def lines_of(forecast: Forecast) -> Iterator[Line]:
    for name, (words, tone) in OUTCOMES.items():
        if count := getattr(forecast, name):
            yield Line(count, words, tone)
    for code, count in sorted(forecast.stop.items(), key=lambda pair: -pair[1]):
        yield Line(count, f"will stop: {look_up(code).label}", "bad", forecast.examples[code])


def forecast_context(upload: Upload) -> dict[str, Any]:
    if upload.state != Upload.State.READY or not upload.forecast:
        return {}
    forecast = Forecast(**upload.forecast)
    contents = ((each["address"], Content(**each["content"])) for each in upload.samples)
    return {
        "forecast": forecast,
        "lines": list(lines_of(forecast)),
        "stopping": sum(forecast.stop.values()),
        "samples": [(address, page, reader_html(page)) for address, page in contents],
    }
