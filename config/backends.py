"""Database and broker settings, each chosen by its URL alone."""

import ssl
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db.backends.base.base import BaseDatabaseWrapper

BROKER_TIMEOUT = 2  # Seconds. Without socket timeouts a silent broker blocks a sender for ever.


def database(url: str, private: Path) -> dict[str, Any]:
    match urlsplit(url).scheme:
        case "" if not url:
            return _sqlite(str(private / "mendery.sqlite3"))
        case "sqlite":
            return _sqlite(environ.Env.db_url_config(url)["NAME"])
        case "postgres" | "postgresql":
            return _postgresql(url)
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


def _postgresql(url: str) -> dict[str, Any]:
    config: dict[str, Any] = environ.Env.db_url_config(url)
    options = {"connect_timeout": 5, "prepare_threshold": 2, **config.get("OPTIONS", {})}
    return config | {"OPTIONS": options, "CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}


def set_up_session(connection: BaseDatabaseWrapper, **kwargs: object) -> None:
    """Give a new PostgreSQL session our settings, unless its URL has chosen others.

    They are no start-up options, since PgBouncer refuses those.
    """
    if connection.vendor != "postgresql":
        return
    wanted = {
        # A process that freezes inside a transaction must not keep its row locks from the rescuer.
        "idle_in_transaction_session_timeout": f"{max(settings.MENDERY_LEASE_SECONDS, 10):.0f}s",
        # Compiling a query over a large table takes longer than any of ours does to run.
        "jit": "off",
    }
    with connection.wrap_database_errors:
        for name, value in wanted.items():
            if name not in connection.settings_dict["OPTIONS"].get("options", ""):
                connection.connection.execute(f"SET {name} = '{value}'")


def broker_tls(url: str, authority: str) -> dict[str, Any] | None:
    """Return the options that check a broker's certificate and name. Kombu's own check neither."""
    parts = urlsplit(url)
    if authority and not Path(authority).is_file():
        raise ImproperlyConfigured(f"MENDERY_BROKER_CA must be a file. There is no {authority}.")
    if parts.scheme == "amqps":
        trust = {"cert_reqs": ssl.CERT_REQUIRED, "ca_certs": authority or None}
        return trust | {"server_hostname": parts.hostname}
    if parts.scheme == "rediss":
        trust = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_ca_certs": authority or None}
        return trust | {"ssl_check_hostname": True}
    return None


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
