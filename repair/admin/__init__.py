"""Django admin, for engineers. Whatever it changes, it changes through an action."""

from repair.admin import dependencies, evidence, ownership, pipelines, users

__all__ = ["dependencies", "evidence", "ownership", "pipelines", "users"]
