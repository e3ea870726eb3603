"""The standard steps. Importing one registers it."""

from jobs.steps import assign_url, draft, enrich, preflight, publish, sitemap, validate, verify

__all__ = ["assign_url", "draft", "enrich", "preflight", "publish", "sitemap", "validate", "verify"]
