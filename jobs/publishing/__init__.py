"""Keeps our records, the sites and their sitemaps in agreement."""
