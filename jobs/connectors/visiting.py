from jobs.sdk import Connector, Shown, http


def visit(site: Connector, url: str, timeout: float) -> Shown | None:
    """Visit a page, but only on the site's own host, whatever address a reply has named."""
    if not (site.is_visited and site.holds(url)):
        return None
    return http.visit(site.name, url, timeout=timeout, public_only=site.options.public_only)
