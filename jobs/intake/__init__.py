"""Turns files into pages and jobs."""
