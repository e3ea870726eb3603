"""WordPress, through its REST API and an application password. docs/wordpress.md has the rules."""

from jobs.connectors.wordpress.site import WordPressSite

__all__ = ["WordPressSite"]
