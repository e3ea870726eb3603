"""A web site, and a model's endpoint, that answer as a test tells them to."""

import json
import threading
import time
from contextlib import suppress
from http.server import ThreadingHTTPServer

from tests.support.handler import QuietHandler


class Web(ThreadingHTTPServer):
    """`pages` maps a path to a status, a body and headers, or to a function of the handler."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        self.pages, self.requests = {}, []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def answer(self, handler):
        found = self.pages.get(handler.path, (404,))
        return found(handler) if callable(found) else handler.reply(*found)

    @property
    def paths(self):
        return [request.path for request in self.requests]


class Model(Web):
    """It gives the next of `replies`, or else fills in each key that the request asks for."""

    def __init__(self):
        super().__init__()
        self.replies = []

    def table(self, **more):
        return {"url": f"{self.url}/v1", "name": "scribe", **more}

    def answer(self, handler):
        assert handler.path.partition("?")[0] == "/v1/chat/completions"
        handler.sent = handler.read_json()
        reply = self.replies.pop(0) if self.replies else self._filled_in(handler.sent)
        return reply(handler) if callable(reply) else handler.reply(*reply)

    def told(self, number=-1):
        """The instructions and the data of a request."""
        system, user = self.requests[number].sent["messages"]
        return system["content"], json.loads(user["content"])

    def _filled_in(self, sent):
        keys = sent["response_format"]["json_schema"]["schema"]["properties"]
        number = len(self.requests)
        return says(**{k: v.get("enum", [f"Model {k} {number}."])[-1] for k, v in keys.items()})


def completion(content, finish_reason="stop", **message):
    choice = {"message": {"content": content, **message}, "finish_reason": finish_reason}
    usage = {"prompt_tokens": 100, "completion_tokens": 20}
    return 200, {"model": "scribe-0612", "choices": [choice], "usage": usage}


def says(**answer):
    return completion(json.dumps(answer))


def html(body, head=""):
    text = f"<html><head>{head}</head><body>{body}</body></html>"
    return 200, text.encode(), {"Content-Type": "text/html"}


def redirect(to):
    return 302, b"", {"Location": to}


class Handler(QuietHandler):
    def do_GET(self):  # noqa: N802
        self.at = time.monotonic()
        self.server.requests.append(self)
        with suppress(ConnectionError):
            self.server.answer(self)

    def do_POST(self):  # noqa: N802
        self.do_GET()

    def read_json(self):
        return json.loads(self.rfile.read(int(self.headers["Content-Length"])))
