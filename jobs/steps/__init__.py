"""The standard steps. Importing one registers it."""

from jobs.steps import (
    assign_url,
    draft,
    enrich,
    link,
    preflight,
    publish,
    sitemap,
    validate,
    verify,
)

__all__ = [
    "assign_url",
    "draft",
    "enrich",
    "link",
    "preflight",
    "publish",
    "sitemap",
    "validate",
    "verify",
]
