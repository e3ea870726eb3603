"""Mendery's own steps. Importing one registers it."""

from jobs.steps import (  # noqa: F401
    assign_url,
    brief,
    by_model,
    copy_images,
    deploy,
    draft,
    elsewhere,
    enrich,
    fetch,
    http_step,
    link,
    preflight,
    publish,
    recheck,
    sitemap,
    structure,
    validate,
    verify,
)
