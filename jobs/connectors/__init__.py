"""The kinds of site. Importing one registers it."""

from jobs.connectors import static

__all__ = ["static"]
