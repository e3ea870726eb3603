"""Notices what has changed, and tells people."""
