"""The settings that follow from the console's public address."""

from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

LOOPBACK = ["127.0.0.1", "localhost", "[::1]"]
YEAR = 365 * 24 * 3600


def host_of(url: str) -> str:
    """Return the URL's host as `ALLOWED_HOSTS` wants it, or refuse a malformed URL."""
    try:
        parts = urlsplit(url)
        extras = parts.path or parts.query or parts.fragment or parts.username or parts.port == 0
        if parts.scheme in ("http", "https") and parts.hostname and not extras:
            return f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
    except ValueError:
        pass
    raise ImproperlyConfigured("MENDERY_URL must look like https://mendery.example, with no path.")


def behind_tls(url: str) -> dict[str, Any]:
    """Return the settings for running behind a proxy.

    Mendery speaks no TLS itself, so an https address means that a proxy does.
    """
    return {
        "SECURE_PROXY_SSL_HEADER": ("HTTP_X_FORWARDED_PROTO", "https"),
        "SECURE_SSL_REDIRECT": True,
        "SECURE_SSL_HOST": urlsplit(url).netloc,
        "SECURE_REDIRECT_EXEMPT": ["^healthz$", "^metrics$"],  # These are asked past the proxy.
        "SECURE_HSTS_SECONDS": YEAR,
        "SECURE_HSTS_INCLUDE_SUBDOMAINS": True,
        "SECURE_HSTS_PRELOAD": True,
        "SESSION_COOKIE_SECURE": True,
        "CSRF_COOKIE_SECURE": True,
        "CSRF_TRUSTED_ORIGINS": [url],
    }
