"""Checks whether a link is broken. One that is only down, or that turns robots away, is not."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from fnmatch import fnmatchcase

from django.utils import timezone

from jobs.models import HostTurn, LinkStatus, Page, Visibility
from jobs.monitoring.host_throttle import HostThrottle
from jobs.pipelines.monitor_schema import Monitor
from jobs.sdk import Connector, StepError
from jobs.values import digest
from jobs.web import own
from jobs.web.download import Limits, UnknownHost, download

SECONDS_PER_LINK = 10
# It puts these in the place of mail addresses, and they answer 404 to all but a browser.
CLOUDFLARES_OWN = "*/cdn-cgi/*"
# A resolver that is out of order says the same as one that is right.
UNKNOWN_HOST_GRACE = timedelta(days=1)
ANSWERS_KEEP_FOR = timedelta(days=1)
FORGOTTEN_AFTER = timedelta(days=90)


@dataclass(frozen=True)
class LinkChecker:
    site: Connector
    rules: Monitor
    throttle: HostThrottle
    may_visit_site: bool

    def is_broken(self, url: str, since: datetime | None) -> bool:
        """Say whether a link is broken.

        An answer from before `since` is asked for again, however recent.
        """
        internal = self.site.holds(url)
        wanted = {"all": True, "site": internal, "none": False}[self.rules.links]
        ignored = (CLOUDFLARES_OWN, *self.rules.ignore_links)
        if not wanted or any(fnmatchcase(url, pattern) for pattern in ignored):
            return False
        if own.is_in_folder(self.site, url):
            return own.file_for(self.site, url) is None
        if internal and not self.may_visit_site:
            return Page.objects.filter(url=url, visibility=Visibility.WITHDRAWN).exists()
        known = LinkStatus.objects.filter(key=digest(url)).first()
        oldest = max(filter(None, [since, timezone.now() - ANSWERS_KEEP_FOR]))
        return (known if known and known.checked_at >= oldest else self._ask(url, known)).broken

    def _ask(self, url: str, known: LinkStatus | None) -> LinkStatus:
        hosts = list(self.rules.allow_hosts)
        if self.may_visit_site:
            hosts += self.site.trusted_hosts
        status = known or LinkStatus(key=digest(url), broken=False)
        try:
            download(url, Limits(SECONDS_PER_LINK, 0, hosts), self.throttle.wait_for)
            status.broken, status.gone_since = False, None
        except StepError as error:
            if error.code == "source_gone":
                status.gone_since = status.gone_since or timezone.now()
                for_long = timezone.now() - status.gone_since >= UNKNOWN_HOST_GRACE
                status.broken = for_long or not isinstance(error, UnknownHost)
            elif error.code != "source_unavailable":  # That leaves the last verdict standing.
                status.broken, status.gone_since = False, None
        status.checked_at = timezone.now()
        changing = ["checked_at", "gone_since", "broken"]
        LinkStatus.objects.bulk_create(
            [status], update_conflicts=True, unique_fields=["key"], update_fields=changing
        )
        return status


def forget_links() -> int:
    long_ago = timezone.now() - FORGOTTEN_AFTER
    HostTurn.objects.filter(at__lt=long_ago).delete()
    return LinkStatus.objects.filter(checked_at__lt=long_ago).delete()[0]
