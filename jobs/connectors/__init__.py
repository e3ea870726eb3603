"""The kinds of site. Importing one registers it."""

from jobs.connectors import static, webhook, wordpress

__all__ = ["static", "webhook", "wordpress"]
