"""What changes of a source have left for people to decide."""

from django.db.models import QuerySet

from jobs.models import Absence, Override


def corrections(pipeline: str = "") -> QuerySet[Override]:
    found = Override.objects.exclude(field__startswith="_")
    return found.filter(page__pipeline__name=pipeline) if pipeline else found


def disagreements(pipeline: str = "", field: str = "") -> QuerySet[Override]:
    found = corrections(pipeline).filter(is_disputed=True)
    return found.filter(field=field) if field else found


def absences(row: str, pipeline: str = "") -> QuerySet[Absence]:
    """Return the undecided pages whose row is "gone", or those whose row is "back"."""
    found = Absence.objects.returned() if row == "back" else Absence.objects.undecided()
    return found.filter(page__pipeline__name=pipeline) if pipeline else found


def counts(pipeline: str = "") -> dict[str, int]:
    rows = {row: absences(row, pipeline).count() for row in ("gone", "back")}
    return {"disagreements": disagreements(pipeline).count(), **rows}
