"""The rows of the lists of disagreements, and of pages whose rows have gone."""

from collections.abc import Mapping
from typing import Any

from jobs.content.diffs import difference
from jobs.models import Absence, Override, Visibility
from jobs.pipelines.bound import current
from jobs.planning.disagreements import stamp_of
from jobs.values import as_text

LONGEST_WHOLE = 120
FATES_SAID = {
    "keep": "stays as it is",
    "withdraw": "is being withdrawn",
    "unlist": "is being unlisted",
    "redirect": "will redirect once its job has passed its checks and gates",
    "restore": "will be back once its job has passed its checks and gates",
}
NO_REDIRECTS = (
    "Mendery sets up no redirects on this site. It unlists the page, and adds this one to those "
    "that the site's screen exports."
)


def disagreement_row(override: Override) -> dict[str, Any]:
    ours, theirs = as_text(override.value), as_text(override.theirs)
    is_long = max(len(ours), len(theirs)) > LONGEST_WHOLE
    return {
        "override": override,
        "label": current(override.page.pipeline).definition.label_of(override.field),
        "ours": ours,
        "theirs": theirs,
        "pieces": difference(ours, theirs) if is_long else None,
        "button": f"{override.field}:{stamp_of(override)}",
    }


def absence_row(absence: Absence, typed: Mapping[str, Any]) -> dict[str, Any]:
    page, pipeline = absence.page, current(absence.page.pipeline)
    return {
        "absence": absence,
        "page": page,
        "to": typed.get(f"to-{page.pk}", ""),
        "can_unlist": page.visibility == Visibility.PUBLISHED and not pipeline.why_not_unlist,
        "can_redirect": page.is_live and not pipeline.why_not_unlist,
        "on_redirects": NO_REDIRECTS if pipeline.site.has_seo_fields else "",
    }
