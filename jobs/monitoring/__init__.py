"""Keeps watching what is live, and turns what it finds into one job a page."""
