from importlib.metadata import version
from pathlib import Path

from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.models import Action, Event, Site
from jobs.pipelines.bound import connector_for
from repair.operations.backups import archive, postgresql, sqlite


def back_up(actor: Actor, path: Path) -> Path:
    """Back up to a new file, or into a folder under a name that says when.

    Work goes on meanwhile.
    """
    actor.require(Ability.OPERATE)
    manifest = archive.Manifest(
        format=archive.FORMAT,
        mendery=version("mendery"),
        made_at=timezone.now(),
        database="sqlite" if connection.vendor == "sqlite" else "postgresql",
        migrations=sorted(MigrationRecorder(connection).applied_migrations()),
    )
    try:
        if path.is_dir():
            path /= f"mendery-{manifest.made_at:%Y%m%dT%H%M%SZ}.zip"
        _check_place(path)
        with archive.scratch() as folder:
            dump = sqlite.dump if connection.vendor == "sqlite" else postgresql.dump
            dump(copy := folder / archive.DATABASE)
            archive.write(path, manifest, copy)
    except OSError as error:
        raise Refusal(f"The backup cannot be written to {path}: {error.strerror}.") from error
    Event.log(Action.BACKED_UP, actor, subject=f"backup {path.name}")
    return path


def _check_place(path: Path) -> None:
    if path.exists():
        raise Refusal(f"{path} exists already. Name a new file, or a folder.")
    if not path.parent.is_dir():
        raise Refusal(f"There is no folder {path.parent}.")
    for site in Site.objects.all():
        folder = connector_for(site.name, site.definition).folder
        if folder and path.resolve().is_relative_to(folder):
            raise Refusal(f"That is the folder of the site {site}, where anyone could fetch it.")
