"""Backups: one file that holds the whole database, made and read by the database's own tools."""

from repair.operations.backups.making import back_up
from repair.operations.backups.restoring import check_none_is_under_way, restore

__all__ = ["back_up", "check_none_is_under_way", "restore"]
