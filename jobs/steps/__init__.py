"""Mendery's own steps. Importing one registers it."""

from jobs.steps import (  # noqa: F401
    assign_url,
    draft,
    elsewhere,
    enrich,
    http_step,
    link,
    preflight,
    publish,
    sitemap,
    validate,
    verify,
)
