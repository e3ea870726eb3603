"""Three days of a shop's feed: corrections, then changes beneath them, then half a file."""

from collections.abc import Callable
from io import BytesIO

from jobs.accounts.actors import Actor
from jobs.models import Pipeline, Upload
from repair.actions.repair import repair
from repair.actions.revise import revise
from repair.imports import uploads

PRICES = {
    **{"Alliums": "6.50", "Anemones": "3.20", "Bluebells": "4.80", "Crocuses": "2.90"},
    **{"Daffodils": "4.10", "Fritillaries": "5.60", "Hyacinths": "0.55", "Irises": "3.70"},
    **{"Lilies": "72.0", "Muscari": "2.40", "Snowdrops": "5.10", "Tulips": "4.90"},
}
CORRECTIONS = {"Hyacinths": "5.50", "Lilies": "7.20"}


def pull_three_days(editor: Actor, run_jobs: Callable[[], None]) -> None:
    pipeline = Pipeline.objects.get(name="demo-bulbs")
    _pull(pipeline, PRICES)
    run_jobs()
    for name, price in CORRECTIONS.items():
        reason = "The point is in the wrong place in the shop's file."
        job = revise(editor, pipeline.jobs.get(page__key=name), reason=reason)
        repair(editor, job, values={"price": price}, reason=reason)
    run_jobs()
    later = PRICES | {"Hyacinths": "5.95", "Lilies": "7.60", "Tulips": "5.20"}
    later = {name: price for name, price in later.items() if name not in ("Irises", "Muscari")}
    _pull(pipeline, later)
    run_jobs()
    _pull(pipeline, dict(list(later.items())[:3]))


def _pull(pipeline: Pipeline, prices: dict[str, str]) -> None:
    """Go on as if the source had just been fetched. The demo calls no address."""
    lines = ["Bulb,Price", *(f"{name},{price}" for name, price in prices.items())]
    columns = {"name": f"{pipeline.name}.csv", "state": Upload.State.CHECKING, "is_pull": True}
    pull = Upload.objects.create(pipeline=pipeline, **columns)
    uploads.store(pull, BytesIO("\n".join(lines).encode()))
    uploads.preview_now(pull)
