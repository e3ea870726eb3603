"""What monitoring makes of the headers and links that hosts add to a page."""

import pytest

from tests.support.scenario import AS_GIVEN, STATIC, article


@pytest.fixture
def served(scenario, web):
    """Publishes a page, and returns a function that rechecks it as served with these additions."""
    scenario.site = STATIC | {"base_url": web.url, "read_back": True, "settle_seconds": 0.0}
    web.pages["/article-1/"] = lambda handler: handler.reply(
        200, scenario.html("/article-1/").encode()
    )
    scenario.apply(**AS_GIVEN)
    scenario.run(article(1))

    def recheck(headers=(), body=""):
        html = scenario.html("/article-1/").replace("</main>", f"{body}</main>").encode()

        def answer(handler):
            handler.send_response(200)
            for name, value in [*headers, ("Content-Length", str(len(html)))]:
                handler.send_header(name, value)
            handler.end_headers()
            handler.wfile.write(html)

        web.pages["/article-1/"] = answer
        scenario.recheck()
        return [finding.code for finding in scenario.page(1).findings.all()]

    return recheck


@pytest.mark.parametrize(
    ("lines", "binds_google"),
    [
        (["otherbot: noindex"], False),
        (["otherbot: nofollow, noindex"], False),
        (["max-image-preview: none", "unavailable_after: Friday, 25 Jun 2100 15:00:00 PST"], False),
        (["otherbot: nofollow", "noindex"], True),
        (["otherbot: nofollow, GoogleBot: none"], True),
        (["max-snippet: 20, noindex"], True),
    ],
)
def test_a_noindex_for_another_crawler_is_no_fault(served, lines, binds_google):
    found = served([("X-Robots-Tag", line) for line in lines])

    assert found == (["unexpected_noindex"] if binds_google else [])


@pytest.mark.parametrize(
    ("path", "found"), [("/article-1/", []), ("/a/", ["unexpected_canonical"])]
)
def test_a_canonical_in_a_link_header_counts(served, web, path, found):
    links = f'<{web.url}/api>; rel="https://api.w.org/", <{web.url}{path}>; rel="canonical"'

    assert served([("Link", links)]) == found


def test_cloudflares_own_links_are_not_followed(served):
    mail = '<a href="/cdn-cgi/l/email-protection#1f">Write</a>'

    assert (served(body=mail), served(body='<a href="/gone/">Go</a>')) == ([], ["broken_link"])
