"""Notes, during an import, the rows that have gone, turned non-public or come back."""

from collections.abc import Iterator, Mapping, Sequence

from django.utils import timezone

from jobs.intake.keys import SeenKeys
from jobs.intake.report import Report
from jobs.models import Absence, Page, Pipeline
from jobs.models.absence import is_put_away, reaches_readers

KEYS_PER_QUERY = 5000
MOST_NAMED = 8


class Absences:
    def __init__(self, pipeline: Pipeline, report: Report, *, dry_run: bool) -> None:
        self.pipeline, self.report, self.dry_run = pipeline, report, dry_run
        self.source = ""
        self.leaving = 0
        """The pages whose rows have gone only now."""

    def see(self, marks: Mapping[int, str]) -> Iterator[tuple[int, str]]:
        """Take these pages' rows, each with any mark that holds it back, and yield the news."""
        absent = Absence.objects.filter(page__in=marks, returned_at=None)
        before = dict(absent.values_list("page", "mark"))
        back = [page for page in before if not marks[page]]
        self.report.returned += len(back)
        away = list(Page.objects.filter(is_put_away(), pk__in=back).values_list("pk", flat=True))
        for page in away:
            yield page, "Its row is back. Its page had been withdrawn, unlisted or redirected."
        if self.dry_run:
            return
        if back:
            absent.filter(page__in=away).update(returned_at=timezone.now(), is_kept=False)
            absent.filter(page__in=back).delete()
        if marked := {page: mark for page, mark in marks.items() if mark and not before.get(page)}:
            live = Page.objects.filter(reaches_readers(), pk__in=marked).exclude(live_revision=None)
            self._store({page: marked[page] for page in live.values_list("pk", flat=True)})

    def find_gone(self, seen: SeenKeys) -> Iterator[None]:
        pages, last = self.pipeline.pages.filter(imported=True).order_by("id"), 0
        named: list[str] = []
        while chunk := dict(pages.filter(pk__gt=last).values_list("key", "id")[:KEYS_PER_QUERY]):
            last, gone = max(chunk.values()), [chunk[key] for key in seen.lacking([*chunk])]
            self.report.gone += len(gone)
            leaving = self._leaving(gone)
            self.leaving += len(leaving)
            named += [f"“{title}”" for _, title in leaving[: MOST_NAMED - len(named)]]
            if not self.dry_run:
                self._store({page: "" for page, _ in leaving})
            yield
        if named:
            titles = ", ".join(named) + (", …" if self.leaving > len(named) else "")
            note = f"Pages whose rows have gone: {self.leaving:,} ({titles})."
            rest = " The others were missing before, or are off the site."
            self.report.notes.append(note + rest if self.report.gone > self.leaving else note)

    def _leaving(self, gone: Sequence[int]) -> list[tuple[int, str]]:
        known = Absence.objects.filter(page__in=gone, returned_at=None).values("page")
        pages = Page.objects.filter(reaches_readers(), pk__in=gone).exclude(pk__in=known)
        return list(pages.order_by("id").values_list("pk", "title"))

    def _store(self, marks: Mapping[int, str]) -> None:
        Absence.objects.bulk_create(
            (Absence(page_id=page, mark=mark, source=self.source) for page, mark in marks.items()),
            update_conflicts=True,
            unique_fields=["page"],
            update_fields=["mark", "source", "since", "returned_at", "is_kept"],
        )
