"""A webhook receiver that counts writes, and fails on request."""

import base64
import threading
from collections import Counter
from http.server import ThreadingHTTPServer

from standardwebhooks import Webhook, WebhookVerificationError

from tests.support.handler import QuietHandler

SECRET = "whsec_" + base64.b64encode(b"a key for the tests, 32 bytes ...").decode()


class Hold:
    """Keeps one request waiting, before or after its write, until the test lets it go."""

    def __init__(self, *, after_write):
        self.after_write = after_write
        self.reached, self.let_go = threading.Event(), threading.Event()

    def wait(self):
        self.reached.set()
        self.let_go.wait(120)


class CMS(ThreadingHTTPServer):
    """By default it keeps its side of docs/sites.md. A `naive` one applies every request."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        self.lock = threading.Lock()
        self.pages, self.writes, self.requests = {}, Counter(), []
        self.faults = []  # For the next publish requests: a Hold, "drop", "lose reply" or a reply.
        self.outage = None  # A reply to give to every request.
        self.naive, self.tells_status = False, True

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def hold(self, *, after_write):
        self.faults.append(hold := Hold(after_write=after_write))
        return hold

    @property
    def publish_requests(self):
        return [
            (headers, body) for headers, body in self.requests if body["type"] == "page.publish"
        ]

    def live(self, key):
        return next((page for page in self.pages.values() if page["key"] == key), None)

    def write(self, page):
        with self.lock:
            held = self.pages.get(page["page"])
            if self.naive or held is None or page["revision"] > held["revision"]:
                self.pages[page["page"]] = page
                self.writes[page["key"], page["revision"]] += 1

    def status(self, page_id):
        page = self.pages.get(page_id)
        return (
            {"revision": page["revision"], "id": f"post-{page['key']}"}
            if page
            else {"revision": None}
        )


class Handler(QuietHandler):
    def do_POST(self):  # noqa: N802
        cms, raw = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        try:
            body = Webhook(SECRET).verify(raw, dict(self.headers))
        except WebhookVerificationError:
            return self.reply(401)
        cms.requests.append((self.headers, body))
        if cms.outage:
            return self.reply(*cms.outage)
        if body["type"] in ("page.publish", "page.withdraw"):
            return self.publish(cms, body["data"])
        if body["type"] != "page.status":
            return self.reply(200)
        if not cms.tells_status:
            return self.reply(501)
        return self.reply(200, cms.status(body["data"]["page"]))

    def publish(self, cms, page):
        with cms.lock:
            fault = cms.faults.pop(0) if cms.faults else None
        if isinstance(fault, tuple):
            return self.reply(*fault)
        if isinstance(fault, Hold) and not fault.after_write:
            fault.wait()
        if fault != "drop":
            cms.write(page)
        if isinstance(fault, Hold) and fault.after_write:
            fault.wait()
        return (
            None if fault in ("drop", "lose reply") else self.reply(200, cms.status(page["page"]))
        )

    def reply(self, status, body=None, headers=()):
        super().reply(status, body if isinstance(body, bytes) else body or {}, headers)
