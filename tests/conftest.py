import gc
import os
import socket
from functools import partial

import pytest
from aiosmtpd.controller import Controller
from django.core.management.color import no_style
from django.db import connection
from django.test import Client

from config import backends
from jobs import addresses
from jobs.accounts import tokens
from jobs.accounts.actors import COMMAND_LINE, Actor
from jobs.accounts.models import User
from jobs.db import evidence, sqlite_yield
from jobs.engine.heartbeat import Heartbeat
from jobs.models import Attempt, Batch, Event
from repair.actions.save_user import save_user
from repair.imports import uploads
from tests.support import migrated, plugin
from tests.support.cms import CMS, SECRET
from tests.support.feed import Feed
from tests.support.installation import Installation
from tests.support.mail import Mailbox
from tests.support.scenario import Scenario
from tests.support.servers import BROKERS, PostgreSQL, free_port
from tests.support.web import Model, Web
from tests.support.wordpress import PASSWORD_ENV, WordPress

PASSWORD = "correct horse battery"
START_PROGRAMS = {"another", "broker", "chromium", "wordpress_server"}


def pytest_addoption(parser):
    parser.addoption("--soak", action="store_true", help="run the soak at its full length")
    parser.addoption("--posts", help="a folder of Markdown for the WordPress crash test")
    parser.addoption("--soak-seed", type=int, default=1)
    parser.addoption("--examples", type=int, default=15, help="for the model of intent")


@pytest.hookimpl(tryfirst=True)  # Before "-m" chooses among them.
def pytest_collection_modifyitems(items):
    """Mark the tests that start other programs as slow, and drop those about another database."""
    for item in items:
        if START_PROGRAMS.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)
    items[:] = [
        item
        for item in items
        if all(mark.args[0] == connection.vendor for mark in item.iter_markers("database"))
    ]


def pytest_collection_finish():
    gc.set_threshold(20_000)
    gc.freeze()  # What is imported stays, so the collector need not look at it again.


@pytest.fixture(scope="session")
def postgresql():
    """The private server, or None when the suite runs on SQLite.

    Autovacuum cannot see a test's uncommitted rows. It would tell the planner that full tables are
    empty, and a query of milliseconds would then take seconds.
    """
    if connection.vendor != "postgresql":
        yield None
        return
    with PostgreSQL(connection.settings_dict["PORT"], fsync="off", autovacuum="off") as server:
        yield server


@pytest.fixture(scope="session")
def django_db_modify_db_settings(postgresql):
    """Each test process has a server or a folder of its own, so no name needs a suffix."""
    if connection.vendor == "sqlite":
        migrated.copy_to(connection.settings_dict["TEST"]["NAME"])


@pytest.fixture(scope="session")
def django_db_keepdb():
    """Django starts from the copy. It goes with the process's folder."""
    return connection.vendor == "sqlite"


@pytest.fixture(scope="session", autouse=True)
def no_fsync():
    """No test cuts the power. The processes that tests start still wait for the disk."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", partial(plugin.fsync_unless_full, fsync=lambda file: None))
        yield


@pytest.fixture
def committed(transactional_db):
    """For tests with more than one connection. Their rows are deleted, not rolled back."""
    yield
    with connection.cursor() as cursor:
        for table, name, _ in evidence.triggers(connection.vendor):
            on = f" ON {table}" if connection.vendor == "postgresql" else ""
            cursor.execute(f"DROP TRIGGER IF EXISTS {name}{on}")
        if connection.vendor == "sqlite":
            # Otherwise the next test's ids would begin after a gap, where a bookmark would wait.
            cursor.execute("DELETE FROM sqlite_sequence")


@pytest.fixture
def scenario(db, settings, tmp_path, monkeypatch):
    settings.MENDERY_HOME = tmp_path
    uploads._under_way.clear()
    if connection.in_atomic_block:
        # No other connection can see this test's rows, or on SQLite write any. So a heartbeat would
        # wait 20 seconds to renew nothing, and there is no other writer to pause for.
        monkeypatch.setattr(Heartbeat, "_renew", lambda *arguments: True)
        monkeypatch.setattr(sqlite_yield, "QUIET_SECONDS", 0)
    with connection.cursor() as cursor:
        # PostgreSQL rolls no sequence back. A bookmark would wait at the gap; docs name batch 1.
        for sql in connection.ops.sequence_reset_sql(no_style(), [Attempt, Batch, Event]):
            cursor.execute(sql)
    return Scenario(tmp_path)


@pytest.fixture
def watching(scenario):
    """For tests that look at figures or alerts, or at everything that is stored or shown."""
    scenario.watching = True


@pytest.fixture
def script():
    yield plugin.SCRIPT
    plugin.SCRIPT.clear()


@pytest.fixture
def cms(monkeypatch):
    monkeypatch.setenv("MENDERY_SECRET_CMS", SECRET)
    with CMS() as server:
        yield server


@pytest.fixture
def web():
    with Web() as server:
        yield server


@pytest.fixture
def feed(scenario, web):
    return Feed(scenario, web)


@pytest.fixture
def model():
    with Model() as server:
        yield server


@pytest.fixture
def smtp(settings):
    server = Controller(Mailbox(), hostname="127.0.0.1", port=free_port(), server_hostname="mail")
    server.start()
    for name, value in backends.email(f"smtp://127.0.0.1:{server.port}").items():
        setattr(settings, name, value)
    settings.MENDERY_SENDS_MAIL, settings.MENDERY_URL = True, "https://console.example"
    yield server.handler
    server.stop()


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """What host names resolve to, for fetching and monitoring. No test asks a real resolver."""
    known = {"127.0.0.1": ["127.0.0.1"]}

    def resolve(host, port):
        found = known.get(host, socket.gaierror(socket.EAI_NONAME, "No such name"))
        if isinstance(found, Exception):
            raise found
        return found() if callable(found) else found

    monkeypatch.setattr(addresses, "resolve", resolve)
    return known


@pytest.fixture(scope="session")
def wordpress_server():
    with WordPress() as server:
        yield server


@pytest.fixture
def wordpress(wordpress_server, scenario, monkeypatch):
    """An empty site, which is the scenario's."""
    wordpress_server.reset()
    monkeypatch.setenv(PASSWORD_ENV, wordpress_server.passwords["editor"])
    scenario.site = wordpress_server.site()
    return wordpress_server


@pytest.fixture
def broker(request):
    """The one that goes with the database, unless the test asks for another."""
    usual = "redis" if connection.vendor == "postgresql" else "files"
    with BROKERS[getattr(request, "param", usual)]() as server:
        yield server


@pytest.fixture
def mendery(committed, scenario, watching, broker):
    with Installation(scenario.home, broker.url) as installation:
        yield installation


@pytest.fixture
def another(tmp_path_factory, postgresql):
    """Makes an installation with an empty home, and an empty database of the suite's kind."""

    def make():
        new = Installation(tmp_path_factory.mktemp("another"))
        new.env["MENDERY_DATABASE_URL"] = postgresql.new_database() if postgresql else ""
        return new

    return make


def _person(name, role):
    @pytest.fixture(name=name)
    def person(db):
        user = User(username=name)
        save_user(COMMAND_LINE, user, roles=[role], password=PASSWORD, reason="For the tests.")
        return Actor.of(user)

    return person


viewer = _person("viewer", "viewer")
editor = _person("editor", "editor")
colleague = _person("colleague", "editor")
reviewer = _person("reviewer", "reviewer")
lead = _person("lead", "lead")
engineer = _person("engineer", "engineer")


@pytest.fixture
def as_(db):
    """A test client signed in as the given actor."""

    def signed_in(actor):
        client = Client()
        client.force_login(actor.user)
        return client

    return signed_in


@pytest.fixture
def api(db):
    """POST a JSON body as the given actor, or GET with `get=QUERY`."""

    def call(actor, route, get=None, **body):
        client = Client(enforce_csrf_checks=True)
        client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {tokens.issue(actor.user)[1]}"
        if get is not None:
            return client.get(f"/api/v1/{route}", get)
        return client.post(f"/api/v1/{route}", body, content_type="application/json")

    return call
