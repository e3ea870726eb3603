"""Finds, filters, counts and pages what the screens, the API and the commands list."""
