"""A site that is a folder of HTML files."""

from jobs.connectors.static.site import StaticSite

__all__ = ["StaticSite"]
