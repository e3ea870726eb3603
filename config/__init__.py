"""Wires the apps into processes: settings, URLs, Celery, the command and the supervisor."""
