"""Looks an installation over, and changes nothing in it."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from celery import current_app
from django.conf import settings
from django.core import checks
from django.db import Error, connection
from django.db.models import Exists, OuterRef
from django.utils import timezone

from jobs.accounts import tokens
from jobs.accounts.models import User
from jobs.accounts.roles import Ability
from jobs.engine import leases, presence
from jobs.models import (
    Action,
    BatchItem,
    Dependency,
    Event,
    Job,
    Lease,
    Page,
    Pipeline,
    Presence,
    Site,
    SiteStatus,
    WriteIntent,
)
from jobs.models.job import CHANGED_SINCE_BACKUP
from jobs.models.page import LIVE
from jobs.monitoring import findings
from jobs.pipelines import credentials
from jobs.pipelines.bound import connector_for, current
from jobs.pipelines.gates import APPROVAL, SENSITIVE
from jobs.publishing import links
from jobs.sdk import StepError, http
from jobs.sdk.registry import STEPS
from jobs.sdk.secrets import redact
from repair.actions import second_factor
from repair.alerts import outbox
from repair.batches.apply_item import CHANGED, SUPERSEDED
from repair.batches.operations import Withdraw
from repair.operations import broker_trust
from repair.operations.promises import PROMISES, named_rows

LITTLE_ROOM = 200_000_000
NO_TLS = (
    "Passwords cross the network in clear. Put a TLS proxy in front, and set MENDERY_URL to its "
    "https address."
)
UNCHECKED_BROKER = (
    "Its certificate is not checked, so anyone on the way could pose as it. Set "
    "MENDERY_BROKER_VERIFY=yes, and MENDERY_BROKER_CA for a private authority. Leave ssl_cert_reqs "
    "out of its URL."
)
INHERITED_LINKS = (
    "Pages with related links that were dead before the upgrade: {:,}. The site's screen in the "
    "console lists them, and has a button that mends them."
)
SOON = timedelta(days=14)
UNSETTLED_FOR_LONG = timedelta(hours=1)


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "warning", "fault"]
    subject: str
    detail: str = ""


def examine() -> Iterator[Finding]:
    """Yield the findings on the installation. The database must answer, and be migrated."""
    yield _database()
    yield from _accounts()
    yield from _processes()
    yield from _pipelines()
    yield from _sites()
    yield from _unheeded()
    yield from _outbox()
    for subject, breaches in PROMISES.items():
        try:
            found = [Finding("fault", subject, breach) for breach in breaches()]
        except (Error, OSError, StepError) as error:
            found = [Finding("fault", subject, f"It could not be checked: {error}")]
        yield from found or [Finding("ok", subject)]


def examine_surroundings() -> Iterator[Finding]:
    """Yield the findings that need no database."""
    problems = checks.run_checks(include_deployment_checks=settings.MENDERY_HAS_TLS)
    for problem in problems:
        yield Finding("fault" if problem.is_serious() else "warning", "Settings", problem.msg)
    if not problems:
        yield Finding("ok", "Settings")
    if not settings.MENDERY_HAS_TLS and settings.MENDERY_PUBLIC_HOSTS:
        yield Finding("warning", "Settings", NO_TLS)
    if settings.DEBUG:
        yield Finding("warning", "Settings", "MENDERY_DEBUG shows visitors the code and its data.")
    if (free := shutil.disk_usage(settings.MENDERY_HOME).free) < LITTLE_ROOM:
        yield Finding("warning", "Disk", f"Only {free // 1_000_000} MB are free.")


def _database() -> Finding:
    if connection.vendor != "postgresql":
        return Finding("ok", "Database", connection.display_name)
    connection.ensure_connection()
    over = "over TLS" if connection.connection.pgconn.ssl_in_use else "without TLS"
    return Finding("ok", "Database", f"{connection.display_name}, {over}")


def examine_broker() -> Finding:
    try:
        with current_app.connection_for_write() as broker:
            broker.ensure_connection(max_retries=0)
            kind = broker.transport.driver_type
    except Exception as error:
        return Finding("fault", "Broker", redact(f"It cannot be reached: {error}"))
    with suppress(Error):  # The database has a finding of its own.
        if broker_trust.is_unchecked():
            return Finding("warning", "Broker", UNCHECKED_BROKER)
    return Finding("ok", "Broker", kind)


def _accounts() -> Iterator[Finding]:
    for user in second_factor.locked_out():
        cure = f"Give Mendery its key, or run: mendery user removefactor {user} --reason TEXT"
        yield Finding("fault", f"User {user}", f"Their second factor has another key. {cure}")
    for token in tokens.usable().filter(expires_at__lt=timezone.now() + SOON).order_by("id"):
        yield Finding("warning", f"Token {token}", f"It expires on {token.expires_at:%Y-%m-%d}.")
    if provider := settings.MENDERY_OIDC:
        try:
            address = f"{provider.issuer}/.well-known/openid-configuration"
            described = http.request("It", "GET", address, timeout=10).json() or {}
            if "authorization_endpoint" not in described:
                raise StepError("misconfigured", f"{address} describes no OpenID provider.")
            yield Finding("ok", "Provider", provider.issuer)
        except StepError as error:
            yield Finding("fault", "Provider", str(error))


def _processes() -> Iterator[Finding]:
    """Yield a finding each on workers and schedulers.

    An installation that is driven by `drain` has none between two runs.
    """
    waiting = leases.takeable().exists() or Lease.objects.exists()
    for kind in Presence.Kind:
        subject = f"{kind.label}s"
        if running := presence.present(kind).count():
            yield Finding("ok", subject, f"{running} running")
        elif waiting:
            yield Finding("fault", subject, f"Jobs are waiting, and no {kind} is running.")
        else:
            yield Finding("warning", subject, "None is running. No job is waiting either.")


def _pipelines() -> Iterator[Finding]:
    for pipeline in Pipeline.objects.filter(removed=False, is_task=False).order_by("name"):
        subject = f"Pipeline {pipeline}"
        kinds = map(current(pipeline).definition.kind_of, current(pipeline).step_names)
        if missing := [kind for kind in kinds if kind not in STEPS]:
            yield Finding("fault", subject, f"Steps are not installed: {', '.join(missing)}.")
        definition = current(pipeline).definition
        for name, gate in sorted(definition.gate.items()):
            if name not in [*definition.gates, APPROVAL, SENSITIVE]:
                yield Finding("warning", subject, f"The gate {name} is not in its “gates”.")
            named = User.objects.filter(username__in=gate.reviewers)
            if gate.reviewers and not any(Ability.REVIEW in user.abilities for user in named):
                yield Finding(
                    "fault", subject, f"No reviewer that the gate {name} names can decide it."
                )
        if pipeline.held_at:
            yield Finding("warning", subject, f"It is on hold. {pipeline.hold_reason}")
    for held in Dependency.objects.exclude(held_at=None).order_by("name"):
        yield Finding("warning", f"Dependency {held}", f"It is on hold. {held.hold_reason}")


def _sites() -> Iterator[Finding]:
    old = WriteIntent.objects.filter(created_at__lt=timezone.now() - UNSETTLED_FOR_LONG)
    for site in Site.objects.order_by("name"):
        subject = f"Site {site}"
        try:
            connector_for(site.name, site.definition).check()
            yield Finding("ok", subject, site.kind)
        except StepError as error:
            yield Finding("fault", subject, redact(str(error)))
        status = SiteStatus.objects.filter(site=site).first() or SiteStatus()
        if status.sitemap_error:
            yield Finding(
                "fault", subject, f"Its sitemap cannot be written. {status.sitemap_error}"
            )
        if status.deploy_error:
            yield Finding("fault", subject, f"Its last deploy failed. {status.deploy_error}")
        if unhidden := site.pages.filter(hide_at__isnull=False).exclude(hide_error="").first():
            yield Finding(
                "fault", subject, f"{unhidden.url} is not hidden yet. {unhidden.hide_error}"
            )
        stopped = Job.objects.in_repair().filter(pipeline__site=site, code=CHANGED_SINCE_BACKUP)
        changed = site.pages.filter(changed_there=True).iterator()
        differing = {page.pk for page in changed if page.differs_from_backup}
        if count := len(differing | set(stopped.values_list("page", flat=True))):
            yield Finding("warning", subject, f"Pages that differ from the backup: {count:,}.")
        if count := links.pages_with_inherited(site).count():
            yield Finding("warning", subject, INHERITED_LINKS.format(count))
        if unsettled := old.filter(page__site=site).count():
            yield Finding("warning", subject, f"Writes that it has never confirmed: {unsettled}.")


def _unheeded() -> Iterator[Finding]:
    """Warn of live pages that need a person, and that no list of jobs would bring to one."""
    faulty = Page.objects.filter(pk__in=findings.on_waiting_jobs().values("page"))
    for said in named_rows(faulty, "Faulty live pages whose job is not in the repair queue"):
        yield Finding("warning", "Monitoring", said)
    since = Event.objects.filter(
        job__page=OuterRef("job__page"), at__gt=OuterRef("batch__ended_at")
    )
    skipped = BatchItem.objects.filter(
        ~Exists(since.filter(automatic=False).exclude(action=Action.RECHECK_ASKED)),
        batch__action=Withdraw.name,
        batch__started_at__isnull=False,
        why__in=[CHANGED, SUPERSEDED],
    )
    live = Page.objects.filter(
        pk__in=skipped.values("job__page"), visibility__in=LIVE, hide_at=None
    )
    for said in named_rows(live, "Live pages that a batch was to withdraw, and skipped"):
        yield Finding("warning", "Batches", said)


def _outbox() -> Iterator[Finding]:
    for row in credentials.unreadable():
        if not row.owner.startswith("site"):  # A site's own check says so.
            yield Finding("fault", row.owner.capitalize(), credentials.OTHER_KEY.format(row))
    for message in outbox.failing():
        yield Finding("warning", f"Messages to {message.channel or message.user}", message.error)
