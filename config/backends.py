"""Database and broker settings, each chosen by its URL alone."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

BROKER_TIMEOUT = 2  # Seconds. Without socket timeouts a silent broker blocks a sender for ever.


def database(url: str, private: Path, lease_seconds: float) -> dict[str, Any]:
    match urlsplit(url).scheme:
        case "" if not url:
            return _sqlite(str(private / "mendery.sqlite3"))
        case "sqlite":
            return _sqlite(environ.Env.db_url_config(url)["NAME"])
        case "postgres" | "postgresql":
            return _postgresql(url, lease_seconds)
    raise ImproperlyConfigured(
        "MENDERY_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/NAME. "
        "Leave it unset to use SQLite."
    )


def _sqlite(name: str) -> dict[str, Any]:
    return {
        "ENGINE": "config.sqlite",
        "NAME": name,
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 20,
            # A longer log, because every job rewrites the same few pages of the indexes. And no
            # query is worth an index that is built for it alone.
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; "
            "PRAGMA wal_autocheckpoint=8000; PRAGMA automatic_index=OFF",
        },
    }


def _postgresql(url: str, lease_seconds: float) -> dict[str, Any]:
    config: dict[str, Any] = environ.Env.db_url_config(url)
    # A process that freezes inside a transaction must not keep its row locks from the rescuer.
    idle = f"-c idle_in_transaction_session_timeout={int(max(lease_seconds, 10) * 1000)}"
    options = {"connect_timeout": 5, "prepare_threshold": 2, **config.get("OPTIONS", {})}
    # Compiling a query over a large table takes longer than any of ours does to run.
    options["options"] = f"{idle} -c jit=off {options.get('options', '')}".strip()
    return config | {"OPTIONS": options, "CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}


def broker_options(url: str) -> dict[str, Any]:
    match urlsplit(url).scheme:
        case "" if not url:
            return {"polling_interval": 0.05}
        case "redis" | "rediss":
            return {
                "socket_timeout": BROKER_TIMEOUT * 2,
                "socket_connect_timeout": BROKER_TIMEOUT,
                "socket_keepalive": True,
            }
        case "amqp" | "amqps":
            return {"read_timeout": BROKER_TIMEOUT, "write_timeout": BROKER_TIMEOUT}
    raise ImproperlyConfigured(
        "MENDERY_BROKER_URL must start with redis://, rediss://, amqp:// or amqps://. "
        "Leave it unset to pass messages through files."
    )


def email(url: str) -> dict[str, Any]:
    if not url:
        return {}
    if url.partition("://")[0] not in ("smtp", "smtp+tls", "smtp+ssl"):
        raise ImproperlyConfigured(
            "MENDERY_EMAIL_URL must start with smtp+tls://, smtp+ssl:// or smtp://."
        )
    try:
        given: dict[str, Any] = environ.Env.email_url_config(url)
    except ValueError:
        raise ImproperlyConfigured("MENDERY_EMAIL_URL has a port that is not a number.") from None
    usual = {"smtp": 25, "smtp+tls": 587, "smtp+ssl": 465}[url.partition("://")[0]]
    return given | {"EMAIL_PORT": given["EMAIL_PORT"] or usual, "EMAIL_TIMEOUT": 20}
