"""Reports against a stand-in for Mendery, which answers as proxies and broken servers do."""

import json
import threading
from http.server import ThreadingHTTPServer
from io import BytesIO

import pytest
import time_machine
from celery import Celery

from mendery_client import Mendery, outbox, watcher
from tests.support.handler import QuietHandler

REFUSAL = {"error": {"message": "No."}}


class Handler(QuietHandler):
    def do_POST(self):  # noqa: N802
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.append(body)
        if answer := self.server.answer:
            self.reply(*answer)
        else:
            self.server.let_go.wait()


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.answer, server.let_go = [], (200, {}), threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.let_go.set()
        server.shutdown()


@pytest.fixture
def client(server, tmp_path):
    yield Mendery(f"http://127.0.0.1:{server.server_port}/", "blog", "token", spool=tmp_path)
    watcher.WATCHERS.clear()


def ids(server):
    return [body["id"] for body in server.asked]


@pytest.mark.parametrize(
    "answer",
    [
        None,
        (502, b"Bad gateway"),
        (404, b"<h1>No such app</h1>"),
        (200, b"<h1>Sign in</h1>"),
        (302, b"", {"Location": "/login"}),
        (401, REFUSAL),
        (503, REFUSAL),
    ],
)
def test_reports_wait_in_order_and_only_the_first_holds_up_a_task(
    server, client, monkeypatch, answer
):
    server.answer = answer
    with monkeypatch.context() as patch:
        patch.setattr(outbox, "PATIENCE_OF_A_TASK", 2 if answer else 0.5)
        for name in "abc":
            client.report(name, None, {"key": name})
    assert ids(server) == ["a"]

    server.answer = (200, {})
    for _ in range(2):
        assert client._watcher.outbox.deliver()
    assert ids(server) == ["a", "a", "b", "c"]


@pytest.mark.parametrize("answer", [(422, REFUSAL), (413, b"Too large")])
def test_a_refused_report_is_kept_and_holds_up_no_other(server, client, tmp_path, caplog, answer):
    server.answer = answer
    client.report("a", None, {"key": "a"})
    server.answer = (200, {})
    client.report("b", None, {"key": "b"})

    [kept] = tmp_path.glob("*/refused/*.json")
    assert (ids(server), str(kept) in caplog.text) == (["a", "b"], True)


def test_a_spool_that_cannot_be_written_is_logged_and_the_report_still_sent(
    server, tmp_path, caplog
):
    (tmp_path / "file").touch()
    client = Mendery(f"http://127.0.0.1:{server.server_port}", "blog", "x", spool=tmp_path / "file")
    client._watcher.outbox.send({"id": "a"})

    assert (ids(server), "cannot be kept" in caplog.text) == (["a"], True)


def test_successes_are_counted_once(server, client):
    box = client._watcher.outbox
    with time_machine.travel(1_800_000_000, tick=False) as clock:
        for task in ["a", "b", "a"]:
            box.count_success(task)
        for _ in range(3):
            box.keep_counts()
            clock.shift(20)
    box.deliver()

    assert server.asked == [{"counts": {"a": 2, "b": 1}}]


def test_an_eager_task_is_reported_only_if_it_is_repairable(server, client):
    app = Celery("eager", set_as_current=False)
    client.watch(app)

    def divide(amount):
        return 1 / amount

    for name, base in [("watched", app.Task), ("chosen", client.repairable())]:
        task = app.task(name=name, base=base, shared=False)(divide)
        task.apply([0], task_id=name)

    [report] = server.asked
    assert (report["key"], report["failure"]["code"]) == ("chosen", "task_failed")
    assert (report["failure"]["message"], report["failure"]["place"]) == ("division by zero", "")


@pytest.mark.parametrize("secret", ["", "whsec_c2VjcmV0"])
def test_the_receiver_refuses_what_is_not_signed(secret):
    receive = Mendery("http://127.0.0.1", "blog", "token", secret).receiver(
        Celery(set_as_current=False)
    )
    said = []
    receive(
        {"wsgi.input": BytesIO(b"{}"), "CONTENT_LENGTH": "2"}, lambda *given: said.append(given)
    )

    assert said == [("401 Unauthorized", [])]
