"""The servers around Mendery, as they really behave."""

import json
import socket
import ssl
import threading
from configparser import ConfigParser
from contextlib import suppress

import pytest
from django.core.management import call_command
from django.db import connection
from django.test import Client
from kombu import Connection

from config import backends
from config.management.commands import web
from jobs.accounts import tokens
from jobs.accounts.actors import SYSTEM
from jobs.models import Action, Event
from tests.conftest import PASSWORD
from tests.support.installation import ROOT
from tests.support.pages import signed_in
from tests.support.scenario import town
from tests.support.servers import PgBouncer
from tests.support.tls import RedisOverTls, write_certificate


@pytest.mark.database("postgresql")
def test_one_of_each_process_works_through_pgbouncer_as_it_comes(mendery, scenario, editor):
    port = connection.settings_dict["PORT"]
    scenario.add(town(1), town(2))
    with PgBouncer(behind=port) as pooler, connection.cursor() as cursor:
        url = mendery.env["MENDERY_DATABASE_URL"]
        mendery.env["MENDERY_DATABASE_URL"] = url.replace(f":{port}/", f":{pooler.port}/")
        mendery.up(slots=2)
        client = signed_in(mendery.web(), "editor", PASSWORD)
        mendery.settle()

        assert "Town 2" in client.get("/pages/").text
        assert scenario.sitemap() == ["/town-1/", "/town-2/"]
        cursor.execute("SELECT COUNT(*) FROM pg_stat_activity WHERE datname = current_database()")
        assert cursor.fetchone()[0] < 20
        assert mendery.command("backup", mendery.home / "backup.zip").returncode == 0


@pytest.mark.database("postgresql")
def test_each_session_has_our_settings(db):
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT current_setting('jit'), current_setting(%s)",
            ["idle_in_transaction_session_timeout"],
        )
        assert cursor.fetchone() == ("off", "30s")


@pytest.mark.database("sqlite")
def test_a_new_installation_checks_its_brokers_certificate_and_an_upgraded_one_is_warned(mendery):
    def finding(host="localhost", **variables):
        mendery.env = plain | {"MENDERY_BROKER_URL": f"rediss://{host}:{redis.port}/0"}
        mendery.env |= {f"MENDERY_BROKER_{name}": str(value) for name, value in variables.items()}
        found = json.loads(mendery.command("doctor", "--json").stdout)
        return next(
            f"{each['level']} {each['detail']}" for each in found if each["subject"] == "Broker"
        )

    plain = mendery.env
    with RedisOverTls() as redis:
        assert "CERTIFICATE_VERIFY_FAILED" in finding()
        assert finding(CA=redis.authority) == "ok redis"
        mendery.worker().kill()
        assert "mismatch" in finding("127.0.0.1", CA=redis.authority)

        Event.log(Action.UPGRADED, SYSTEM, subject="installation")
        assert finding().startswith("warning Its certificate is not checked")
        mendery.worker()
        assert "CERTIFICATE_VERIFY_FAILED" in finding(VERIFY="yes")


@pytest.mark.parametrize(
    ("host", "is_trusted", "shakes_hands"),
    [("localhost", True, True), ("localhost", False, False), ("127.0.0.1", True, False)],
)
def test_amqps_checks_the_certificate_and_the_name_too(tmp_path, host, is_trusted, shakes_hands):
    authority, context = (
        write_certificate(tmp_path, "localhost"),
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER),
    )
    context.load_cert_chain(authority, tmp_path / "key.pem")
    heard = []

    def listen():
        with suppress(OSError), context.wrap_socket(server.accept()[0], server_side=True) as caller:
            heard.append(caller.recv(4))

    with socket.create_server(("127.0.0.1", 0)) as server:
        (listener := threading.Thread(target=listen)).start()
        url = f"amqps://guest:guest@{host}:{server.getsockname()[1]}//"
        trust = backends.broker_tls(url, str(authority) if is_trusted else "")
        with suppress(OSError), Connection(url, ssl=trust) as broker:
            broker.ensure_connection(max_retries=0, reraise_as_library_errors=False)
        listener.join()

    assert heard == ([b"AMQP"] if shakes_hands else [])


@pytest.mark.parametrize("host", ["10.1.2.3:8000", "mendery_web", "[fd00::1]:8000"])
def test_probes_may_come_by_any_name_and_nothing_else_may(editor, host):
    client = Client(HTTP_HOST=host)
    token = {"Authorization": f"Bearer {tokens.issue(editor.user)[1]}"}

    assert client.get("/healthz").status_code == 200
    assert [client.get("/metrics", headers=each).status_code for each in ({}, token)] == [401, 200]
    assert client.get("/accounts/login/").status_code == 400


def test_an_idle_connection_is_kept_for_longer_than_caddy_keeps_it(committed, monkeypatch):
    servers = []
    monkeypatch.setattr(web.Server, "run", lambda server: servers.append(server.cfg))
    call_command("web", socket=3)

    assert servers[0].keepalive > 120


@pytest.mark.parametrize("unit", ["mendery@.service", "mendery-backup.service"])
def test_the_units_give_libpq_a_home_that_it_may_look_in(unit):
    (parser := ConfigParser(interpolation=None)).read(ROOT / "deploy" / unit)
    service = parser["Service"]

    assert "HOME=/var/lib/mendery" in service["Environment"].split()
    assert (service["StateDirectory"].split()[0], service["ProtectHome"]) == ("mendery", "tmpfs")
