"""The web server's address and socket."""

import errno
import logging
import socket
from argparse import ArgumentParser, ArgumentTypeError
from ipaddress import ip_address

from django.conf import settings

from jobs.errors import Refusal
from repair.operations.doctor import NO_TLS

logger = logging.getLogger(__name__)


def port(text: str) -> int:
    if not 0 <= int(text) <= 65535:
        raise ArgumentTypeError("must be from 0 to 65535")
    return int(text)


def add_address(parser: ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
    parser.add_argument("--port", type=port, default=8000, help="default: %(default)s; 0 for any")


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Refusal(
                f"Port {port} is already in use. Stop what is using it, or choose another: "
                f"--port {port + 1}"
            ) from error
        raise Refusal(f"Cannot listen on {host}, port {port}: {error.strerror}.") from error
    if not (settings.MENDERY_HAS_TLS or ip_address(listener.getsockname()[0]).is_loopback):
        logger.warning("%s", NO_TLS)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
