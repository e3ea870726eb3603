"""Reads the console's HTML as a browser would."""

import httpx
from selectolax.lexbor import LexborHTMLParser

from tests.support.waiting import PATIENCE


def signed_in(address, name, password):
    """A client of a real web process."""
    client = httpx.Client(base_url=address, timeout=PATIENCE)
    data = form_data(client.get("/accounts/login/"), "form")
    answer = client.post("/accounts/login/", data=data | {"username": name, "password": password})
    assert answer.status_code == 302
    return client


def parse(response):
    return LexborHTMLParser(response.text)


def text_of(response, selector="main"):
    return " ".join(" ".join(node.text() for node in parse(response).css(selector)).split())


def form_data(response, selector="#repair"):
    """What the form would send if nobody touched it."""
    data = {}
    for node in parse(response).css(f"{selector} :is(input, textarea, select)[name]"):
        name, kind = node.attrs["name"], node.attrs.get("type")
        if node.tag == "textarea":
            data[name] = node.text().replace("\n", "\r\n")
        elif node.tag == "select":
            option = node.css_first("[selected]") or node.css_first("option")
            data[name] = option.attrs.get("value", option.text()) or ""
        elif kind == "checkbox" and "checked" in node.attrs:
            data.setdefault(name, []).append(node.attrs.get("value") or "on")
        elif kind == "radio" and "checked" in node.attrs:
            data[name] = node.attrs["value"]
        elif kind not in ("checkbox", "radio", "submit", "file"):
            data[name] = node.attrs.get("value") or ""
    return data
