"""Looks at one live page as a visitor would, and says what is wrong. It records nothing."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from typing import Self

from django.utils import timezone
from selectolax.lexbor import LexborHTMLParser

from jobs.content import dates, markup
from jobs.models import Page
from jobs.monitoring.host_throttle import HostThrottle, host_of
from jobs.monitoring.links import LinkChecker
from jobs.pipelines.monitor_schema import Monitor
from jobs.publishing import revisions
from jobs.sdk import Connector, Post, Shown, StepError
from jobs.values import Value, as_text, clean_text
from jobs.web.download import GONE

MOST_LINKS = 500
# One broken link in these would otherwise open a job on every page of the site.
SHARED_BY_ALL_PAGES = "nav, form, header:not(main *, article *), footer:not(main *, article *)"


@dataclass(frozen=True)
class Fault:
    code: str
    message: str
    subject: str = ""
    """What tells it from another fault with its code, so that a dismissal covers only this one."""
    field: str = ""
    ours: bool = False
    """It is in what we published, so publishing that again would not mend it."""


@dataclass(frozen=True)
class Expected:
    url: str
    path: str
    html: str
    canonical: str
    noindex: bool = False
    leads_on: bool = False
    review_by: date | None = None

    @classmethod
    def of_page(cls, page: Page, review_by: Value) -> Self:
        content = revisions.content_of(revisions.numbered(page, page.live_revision or 0))
        moment = dates.moment_of(as_text(review_by))
        return cls(
            page.url,
            page.path,
            content.html,
            page.canonical or page.url,
            noindex="noindex" in content.robots,
            leads_on=bool(content.redirect_to),
            review_by=datetime.fromisoformat(moment).date() if moment else None,
        )

    @classmethod
    def of_post(cls, post: Post) -> Self:
        return cls(post.url, post.path, post.html, post.url)


@dataclass(frozen=True)
class Inspection:
    site: Connector
    rules: Monitor
    throttle: HostThrottle
    asked_at: datetime | None = None
    """When a person asked for it. What a link answered before that is not relied on."""
    ask_again: Collection[str] = ()

    def run(self, expected: Expected) -> list[Fault]:
        """Return the page's faults.

        Raise `StepError` if the site is down, and `OutOfTime` if links are still to open.
        """
        if self.site.is_visited:
            self.throttle.wait_for(host_of(self.site.base_url))
        shown = self.site.read_back(expected.url, expected.path)
        faults = [
            *(_as_shown(shown, expected) if shown else ()),
            *self._broken_links(shown, expected),
            *_review(expected.review_by),
        ]
        return [fault for fault in faults if fault.code not in self.rules.ignore]

    def _broken_links(self, shown: Shown | None, expected: Expected) -> Iterator[Fault]:
        if "broken_link" in self.rules.ignore:
            return
        visited = shown is not None and self.site.remote
        checker = LinkChecker(self.site, self.rules, self.throttle, visited)
        ours = found = markup.addresses_in(expected.html, expected.url)
        if shown and shown.status == 200:
            found = markup.addresses_in(shown.html, expected.url, leaving_out=SHARED_BY_ALL_PAGES)
        for url in found[:MOST_LINKS]:
            since = timezone.now() if url in self.ask_again else self.asked_at
            if url != expected.url and checker.is_broken(url, since):
                url = clean_text(url, 2000)
                yield Fault(
                    "broken_link", f"Its link to {url} is broken.", url, "body", url in ours
                )


def _as_shown(shown: Shown, expected: Expected) -> Iterator[Fault]:
    if shown.status in GONE:
        yield Fault("page_missing", f"The page is missing: its URL answers {shown.status}.")
    elif 300 <= shown.status < 400:
        if not expected.leads_on:
            target = clean_text(shown.location, 500)
            yield Fault("page_missing", f"Its URL now redirects to {target}.", target)
    elif shown.status != 200:
        raise StepError("auth_failed", f"The site turned the visit away (HTTP {shown.status}).")
    else:
        tree = LexborHTMLParser(shown.html)
        if (noindex := markup.says_noindex(tree, shown)) and not expected.noindex:
            yield Fault("unexpected_noindex", "The live page tells search engines not to index it.")
        elif expected.noindex and not noindex:
            yield Fault("missing_noindex", "The page is unlisted, but search engines may index it.")
        for code, sentences in [
            (
                "unexpected_canonical",
                markup.canonical_faults(tree, shown, expected.url, expected.canonical),
            ),
            ("invalid_structured_data", markup.structured_data_faults(tree)),
        ]:
            said = (clean_text(each, 1000) for each in dict.fromkeys(sentences))
            yield from (Fault(code, each, each) for each in said)


def _review(day: date | None) -> Iterator[Fault]:
    if day and day < timezone.now().date():
        message = f"It was to be reviewed by {day.day} {day:%B %Y}."
        yield Fault("review_due", message, str(day), "review_by", ours=True)
