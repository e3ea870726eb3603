"""The settings of django-allauth, which speaks OpenID Connect and checks authenticator codes."""

from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from jobs.accounts.provider import Provider
from jobs.accounts.roles import Role

ROLES = tuple(Role)
LOOPBACK = ("127.0.0.1", "localhost", "::1")

ALLAUTH: dict[str, object] = {
    "ACCOUNT_RATE_LIMITS": {"login_failed": "5/15m/key,30/d/key"},  # Wrong codes, by account.
    "MFA_ADAPTER": "repair.actions.second_factor.Adapter",
    "MFA_TOTP_ISSUER": "Mendery",
    "MFA_TOTP_TOLERANCE": 1,
    "SOCIALACCOUNT_ADAPTER": "repair.views.provider.Adapter",
    # A form that leads to the provider would need each of its hosts in the security policy.
    "SOCIALACCOUNT_LOGIN_ON_GET": True,
    # Every process must see the wrong codes, and the right ones that have been used.
    "CACHES": {
        "default": {
            "BACKEND": "django.core.cache.backends.db.DatabaseCache",
            "LOCATION": "accounts_cacheentry",
            "OPTIONS": {"MAX_ENTRIES": 100_000},
        }
    },
}


def provider_in(env: environ.Env) -> Provider | None:
    if not (issuer := env.str("MENDERY_OIDC_ISSUER", "").strip().rstrip("/")):
        return None
    if not _is_safe(issuer):
        raise ImproperlyConfigured("MENDERY_OIDC_ISSUER must look like https://login.example.")
    if not (client_id := env.str("MENDERY_OIDC_CLIENT_ID", "")):
        raise ImproperlyConfigured("MENDERY_OIDC_ISSUER needs MENDERY_OIDC_CLIENT_ID too.")
    return Provider(
        issuer=issuer,
        name=env.str("MENDERY_OIDC_NAME", "") or "your company account",
        client_id=client_id,
        secret=env.str("MENDERY_OIDC_CLIENT_SECRET", ""),
        scopes=(env.str("MENDERY_OIDC_SCOPES", "") or "openid profile email").split(),
        groups_claim=env.str("MENDERY_OIDC_GROUPS_CLAIM", "") or "groups",
        roles=_roles(env.str("MENDERY_OIDC_ROLES", "")),
    )


def _is_safe(issuer: str) -> bool:
    """Say whether its answers can be trusted. TLS alone vouches for the tokens that it sends."""
    try:
        parts = urlsplit(issuer)
    except ValueError:
        return False
    is_local = parts.scheme == "http" and parts.hostname in LOOPBACK
    return is_local or (parts.scheme == "https" and bool(parts.hostname))


def _roles(text: str) -> list[tuple[str, str]]:
    """Read pairs of a group and a role. A group's name may hold an equals sign, as LDAP's do."""
    pairs = (each.rpartition("=") for each in text.split(";") if each.strip())
    roles = [(group.strip(), role.strip()) for group, _, role in pairs]
    if not all(group and role in ROLES for group, role in roles) or _has_commas_for_pairs(roles):
        raise ImproperlyConfigured(
            f"MENDERY_OIDC_ROLES must look like GROUP=ROLE;GROUP=ROLE. Roles: {', '.join(ROLES)}."
        )
    return roles


def _has_commas_for_pairs(roles: list[tuple[str, str]]) -> bool:
    return any(f"={role}," in group for group, _ in roles for role in ROLES)
