import json
import re
import threading
from contextlib import suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit


def point_of(method, address, body):
    """Names a request by its place in the sequence that publishes a page."""
    query = {name: values[0] for name, values in parse_qs(urlsplit(address).query).items()}
    route = query.get("rest_route", "").removeprefix("/wp/v2/")
    is_post = re.fullmatch(r"(posts|pages|movers)(/\d+)?", route)
    if method == "GET":
        asked = next((name for name in ("search", "slug", "page", "per_page") if name in query), "")
        points = {"search": "search", "slug": "slug check", "page": "inventory", "": "read"}
        return points.get(asked, "sample") if is_post else f"find {route}" if route else "visit"
    if not is_post:
        others = {"media": "upload", "/rankmath/v1/updateMeta": "rank math"}
        return others.get(route, "describe" if route.startswith("media/") else "make term")
    sent = json.loads(body)
    if not is_post[2]:
        return "create"
    if "status" not in sent:
        return "fill"
    has_seo = "seo" in sent.pop("mendery", {})
    return "publish" if list(sent) == ["status"] and not has_seo else "update"


class Proxy(ThreadingHTTPServer):
    """`fault` is called with a request's point, before and after WordPress has handled it.

    It returns True to cut the connection there.
    """

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.upstream = f"http://127.0.0.1:{self.server_port}", None
        self.reset()

    def reset(self):
        self.agents = set()
        self.writes, self.fault = [], lambda point, when: False

    def cut_once(self, point, when):
        def fault(*moment):
            if moment == (point, when):
                self.fault = lambda *moment: False
            return moment == (point, when)

        self.fault = fault

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        proxy, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        point = point_of(self.command, self.path, body)
        proxy.agents.add(self.headers["User-Agent"])
        if proxy.fault(point, "before"):
            return
        upstream = HTTPConnection("127.0.0.1", proxy.upstream)
        upstream.request(self.command, self.path, body, dict(self.headers))
        reply = upstream.getresponse()
        content = reply.read()
        upstream.close()
        if self.command != "GET":
            proxy.writes.append(point)
        if proxy.fault(point, "after"):
            return
        with suppress(ConnectionError):
            self.send_response_only(reply.status)
            for name, value in reply.getheaders():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    def do_POST(self):
        self.do_GET()

    def log_message(self, *arguments):
        pass
