"""A real OpenID provider on loopback, and the app on a person's phone."""

import time
from base64 import b32decode
from contextlib import contextmanager

import httpx
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP


class Provider:
    def __init__(self, port):
        self.url = f"http://localhost:{port}"

    def variables(self, **more):
        own = {"ISSUER": self.url, "CLIENT_ID": "mendery", "CLIENT_SECRET": "a-client-secret"}
        return {f"MENDERY_OIDC_{name}": value for name, value in (own | more).items()}

    def knows(self, subject, email, **claims):
        claims = {"email": email, "email_verified": True} | claims
        httpx.put(f"{self.url}/users/{subject}", json=claims).raise_for_status()

    def sign_in(self, client, subject, start="/accounts/oidc/"):
        """Go there and back with Django's test client, and return Mendery's last answer."""
        there = client.get(start)["Location"]
        back = httpx.post(there, data={"sub": subject}).headers["Location"]
        return client.get(back, follow=True)


@contextmanager
def running_provider():
    from oidc_provider_mock import run_server_in_thread  # Few tests need it, and it loads slowly.

    with run_server_in_thread() as server:
        yield Provider(server.server_port)


def code_for(secret, *, next_one=False):
    """Mendery also takes the next code, since a phone's clock may be ahead."""
    return TOTP(b32decode(secret), 6, SHA1(), 30).generate(time.time() + 30 * next_one).decode()
