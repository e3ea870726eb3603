"""Django admin, for engineers. Whatever it changes, it changes through an action."""

from repair.admin import alerts, dependencies, evidence, ownership, pipelines, users

__all__ = ["alerts", "dependencies", "evidence", "ownership", "pipelines", "users"]
