"""Whether a broker's certificate is checked.

Release 0.1 checked none. An installation from then may have one that would not pass, so it goes on
as it did until an engineer says otherwise.
"""

from urllib.parse import parse_qs, urlsplit

from celery import current_app
from django.conf import settings

from jobs.models import Action, Event


def is_unchecked() -> bool:
    """Say whether the broker speaks TLS with whatever certificate it likes."""
    if not settings.MENDERY_BROKER_TLS:
        return False
    if own := parse_qs(urlsplit(settings.MENDERY_BROKER_URL).query).get("ssl_cert_reqs"):
        return "required" not in own[0].lower()
    if settings.MENDERY_BROKER_VERIFY is not None:
        return not settings.MENDERY_BROKER_VERIFY
    upgraded = Event.objects.filter(job=None, subject="installation", action=Action.UPGRADED)
    return not settings.MENDERY_BROKER_CA and upgraded.exists()


def settle() -> None:
    """Tell Celery, before this process first connects to the broker."""
    if is_unchecked():
        current_app.conf.broker_use_ssl = None
