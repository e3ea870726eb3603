"""Turns a page's fields into what readers get. Reviewers and `preflight` see the same."""

from jobs.content import indexing, markdown
from jobs.sdk import Connector, Content
from jobs.values import Fields, as_text


def render(fields: Fields, path: str, site: Connector, language: str) -> Content:
    url = site.url_for(path)
    return Content(
        path=path,
        url=url,
        title=" ".join(as_text(fields.get("title")).split()),
        description=" ".join(as_text(fields.get("description")).split()),
        canonical=indexing.canonical_url(fields.get("canonical"), site) or url,
        robots=indexing.robots_rules(fields.get("robots")),
        language=language,
        html=markdown.to_html(as_text(fields.get("body"))),
    )
