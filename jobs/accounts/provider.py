"""The OpenID provider that the settings name."""

from dataclasses import dataclass, field

from django.conf import settings


@dataclass(frozen=True)
class Provider:
    issuer: str
    name: str
    client_id: str
    secret: str = field(repr=False)
    scopes: list[str]
    groups_claim: str
    roles: list[tuple[str, str]]
    """Each a group and a role that it gives. With none, roles are given in Mendery."""


def the_provider() -> Provider:
    provider: Provider | None = settings.MENDERY_OIDC
    assert provider, "Its routes are closed while there is none."
    return provider
