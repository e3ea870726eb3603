"""The folder in which an installation keeps its database, key, broker files and sites."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from platformdirs import user_data_path


def make_home() -> Path:
    home = Path(os.environ.get("MENDERY_HOME") or user_data_path("mendery")).expanduser().resolve()
    try:
        home.mkdir(parents=True, exist_ok=True)
        # A web server may need to read the sites beside it, but never this folder.
        (home / ".private").mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(
            f"MENDERY_HOME must be a folder that Mendery can write to. {home}: {error.strerror}."
        ) from error
    return home


def key_in(path: Path) -> str:
    """Read a key, making it first if need be. Processes that start together agree on one."""
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    return path.read_text().strip()
