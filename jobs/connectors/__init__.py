"""The kinds of site. Importing one registers it."""

from jobs.connectors import external, static, webhook, wordpress

__all__ = ["external", "static", "webhook", "wordpress"]
