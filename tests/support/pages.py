"""Reads the console's HTML as a browser would."""

from selectolax.lexbor import LexborHTMLParser


def parse(response):
    return LexborHTMLParser(response.text)


def text_of(response, selector="main"):
    return " ".join(" ".join(node.text() for node in parse(response).css(selector)).split())


def form_data(response, selector="#repair"):
    """What the form would send if nobody touched it."""
    data = {}
    for node in parse(response).css(f"{selector} :is(input, textarea)[name]:not([type=submit])"):
        if node.tag == "textarea":
            data[node.attrs["name"]] = node.text().replace("\n", "\r\n")
        elif node.attrs.get("type") not in ("checkbox", "radio") or "checked" in node.attrs:
            data[node.attrs["name"]] = node.attrs.get("value") or ""
    return data
