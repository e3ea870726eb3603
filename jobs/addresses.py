"""Keeps requests to untrusted addresses off the network that Mendery itself runs in."""

import socket
from collections.abc import Callable, Collection
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

import httpx

# A gateway turns these into the IPv4 address in their last 32 bits.
TRANSLATED = (ip_network("64:ff9b::/96"), ip_network("::/96"), ip_network("::ffff:0:0:0/96"))
LOCAL_TRANSLATION = ip_network("64:ff9b:1::/48")
PORTS = {"http": 80, "https": 443}


class Private(Exception):
    """Raised when the host has an address that is not on the public internet."""


class NoSuchHost(Exception):
    """Raised when the name does not exist, as opposed to a resolver that cannot answer now."""


def addresses_of(url: httpx.URL, allowed: Collection[str]) -> list[str]:
    """Look a host up, refuse a private one unless it is allowed, and return its addresses.

    Connect to one of these, and not to the name: a second look-up could answer otherwise.
    """
    host, port = url.raw_host.decode(), url.port or PORTS[url.scheme]
    try:
        found = list(dict.fromkeys(resolve(host, port)))
    except (socket.gaierror, UnicodeError) as error:
        if getattr(error, "errno", None) == socket.EAI_AGAIN:
            raise httpx.ConnectError("The name could not be looked up.") from error
        raise NoSuchHost from error
    names = {url.host, host, f"{url.host}:{port}", f"[{url.host}]:{port}"}
    if names.isdisjoint(name.lower() for name in allowed) and not all(map(is_public, found)):
        raise Private
    return found


def is_private(address: str) -> bool:
    """Say whether an address leads to a private one now. One that leads nowhere does not."""
    try:
        addresses_of(httpx.URL(address), ())
    except Private:
        return True
    except (NoSuchHost, httpx.ConnectError, httpx.InvalidURL):
        pass
    return False


def refusing_private_peers(host: str) -> Callable[[str, dict[str, Any]], None]:
    """Return an httpx `trace` that raises `Private` before anything is sent to such an address.

    It looks at the connection, since a name may have changed after it was checked. A proxy's
    own address does not count.
    """
    is_direct = False

    def trace(event: str, info: dict[str, Any]) -> None:
        nonlocal is_direct
        if event == "connection.connect_tcp.started":
            is_direct = info["host"] == host
        elif event == "connection.connect_tcp.complete" and is_direct:
            stream = info["return_value"]
            if not is_public(stream.get_extra_info("server_addr")[0]):
                stream.close()
                raise Private

    return trace


def resolve(host: str, port: int) -> list[str]:
    return [str(info[4][0]) for info in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]


def is_public(text: str) -> bool:
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        if any(address in network for network in TRANSLATED):
            return is_public(str(IPv4Address(int(address) % 2**32)))
        if inner := address.ipv4_mapped or address.sixtofour:
            return is_public(str(inner))
        if address.is_site_local or address in LOCAL_TRANSLATION:
            return False
    return address.is_global and not address.is_multicast
