from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from django.contrib.sessions.models import Session
from django.core.management import call_command
from django.db import DatabaseError, connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.models.functions import Now
from django.utils import timezone

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine import presence
from jobs.engine.rescue import rescue
from jobs.errors import Refusal
from jobs.models import Action, Event, Lease, Message, Page, Presence, Site
from jobs.publishing.restored import hold_until_compared
from repair.operations.backups import archive, postgresql, sqlite

# While this table exists nothing else will start, so a restore that is cut off does no harm.
UNDER_WAY = "mendery_restore_under_way"
BEGIN = f"CREATE TABLE IF NOT EXISTS {UNDER_WAY} (unused integer)"


@dataclass(frozen=True)
class Restored:
    manifest: archive.Manifest
    held_sites: list[str]


def check_none_is_under_way() -> None:
    if UNDER_WAY in connection.introspection.table_names():
        raise Refusal("A restore has not finished. If it was cut off, run it again.")


def restore(actor: Actor, path: Path, *, planned: bool = False) -> Restored:
    """Restore a backup into an empty installation.

    `planned` says that nothing has run since the backup, so no site can be ahead of it.
    """
    actor.require(Ability.OPERATE)
    _check_is_empty()
    try:
        if path.is_dir():
            path = max(path.glob("mendery-*.zip"), default=path / "mendery-*.zip")
        with archive.scratch() as folder:
            manifest = archive.read(path, copy := folder / archive.DATABASE)
            _check_fits(manifest)
            _load(copy, manifest.database)
    except OSError as error:
        raise Refusal(f"{path} cannot be restored: {error.strerror}.") from error
    except DatabaseError as error:
        raise Refusal(f"{path} cannot be restored: {error}") from error

    with transaction.atomic(), connection.cursor() as cursor:
        _void_what_was_running()
        held = [] if planned else doubt_the_sites(actor)
        reason = f"Made at {manifest.made_at:%Y-%m-%d %H:%M:%S} UTC."
        Event.log(Action.BACKUP_RESTORED, actor, subject=f"backup {path.name}", reason=reason)
        cursor.execute(f"DROP TABLE {UNDER_WAY}")
    return Restored(manifest, held)


def _check_is_empty() -> None:
    """Refuse a database that has data or is in use.

    Every account, site and job begins with an event.
    """
    tables = [t for t in connection.introspection.table_names() if not t.startswith("sqlite_")]
    ours = {
        *connection.introspection.django_table_names(),
        postgresql.MIGRATIONS,
    }
    if UNDER_WAY not in tables and (others := sorted(set(tables) - ours)):
        raise Refusal(f"This database has tables that are not Mendery's, such as {others[0]}.")
    if UNDER_WAY in tables or Event._meta.db_table not in tables:
        return
    if Event.objects.exists():
        raise Refusal(
            "This installation has data, which a restore would destroy. Restore into a new "
            "MENDERY_HOME, or a new database."
        )
    if any(presence.present(kind).exists() for kind in Presence.Kind):
        raise Refusal("A worker or a scheduler is running. Stop it first.")


def _check_fits(manifest: archive.Manifest) -> None:
    known = MigrationLoader(None).disk_migrations
    replaced = {name for migration in known.values() for name in migration.replaces}
    apps = {app for app, _ in known}
    if any(name not in {*known, *replaced} for name in manifest.migrations if name[0] in apps):
        raise Refusal(archive.NEWER)
    if (manifest.database, connection.vendor) == ("postgresql", "sqlite"):
        raise Refusal("This is a backup of PostgreSQL. Set MENDERY_DATABASE_URL to a new database.")


def _load(copy: Path, kind: str) -> None:
    if connection.vendor == "sqlite":
        sqlite.load(copy, first=BEGIN)
    else:
        with connection.cursor() as cursor:
            cursor.execute(BEGIN)
        postgresql.clear()
        if kind == "postgresql":
            postgresql.load(copy)
    call_command("migrate", verbosity=0, skip_checks=True)
    if kind != connection.vendor:
        sqlite.upgrade(copy)
        postgresql.fill_from_sqlite(copy)
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE")


def _void_what_was_running() -> None:
    Presence.objects.all().delete()
    Session.objects.all().delete()
    Lease.objects.update(expires_at=Now() - timedelta(seconds=1))
    for lease in list(Lease.objects.select_related("job")):
        rescue(lease)


def doubt_the_sites(actor: Actor) -> list[str]:
    Page.objects.update(restored_at=timezone.now())
    Message.objects.exclude(due_at=None).update(due_at=None)  # They may have been sent since.
    sites = list(Site.objects.order_by("name"))
    for site in sites:
        hold_until_compared(site, actor)
    return [site.name for site in sites]
