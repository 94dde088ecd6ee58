"""Listen on an address, and serve the page there."""

import ipaddress
import logging
import secrets
import socket
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
from waitress.server import create_server

from mgc_ros.errors import InputError
from mgc_ros.teaching.app import MAX_REQUEST_BYTES, create_app
from mgc_ros.teaching.live import LiveView

MAX_PORT = 65535
TOKEN_BYTES = 16


@dataclass(frozen=True)
class Server:
    links: list[str]  # that open the page, with the token if there is one
    loopback: bool
    run: Callable[[], None]  # until Ctrl-C


def listen(host: str, port: int, or_any_port: bool = False) -> socket.socket:
    if not 0 <= port <= MAX_PORT:
        raise InputError(f"--port must be from 0 to {MAX_PORT}, not {port}")
    if not host:  # to the system, that means every network
        raise InputError("--host is empty: give an address")
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if or_any_port:
            return listen(host, 0)
        raise InputError(f"cannot listen on {host}, port {port}: {error.strerror}") from error


@contextmanager
def serving(path: Path, listener: socket.socket, namespace: str, always_token: bool = False) -> Iterator[Server]:
    """The page on the memory at `path`. `namespace` is that of the nodes that Live shows."""
    host, port = listener.getsockname()[:2]
    address = ipaddress.ip_address(host)
    token = secrets.token_urlsafe(TOKEN_BYTES) if always_token or not address.is_loopback else ""
    hosts = _own_addresses(listener.family) if address.is_unspecified else [host]
    links = [f"http://{f'[{one}]' if ':' in one else one}:{port}/{token and f'?token={token}'}" for one in hosts]
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a request that waits its turn is no news
    with closing(LiveView(namespace)) as live:
        app = create_app(path, live, token)
        server = create_server(app, sockets=[listener], max_request_body_size=MAX_REQUEST_BYTES, ident="mgc")
        yield Server(links, address.is_loopback, server.run)


def _own_addresses(family: int) -> list[str]:
    """Those that a phone is likeliest to reach come first: Wi-Fi, then other networks, then the loopback address."""
    found = [
        (ipaddress.ip_address(one.address).is_loopback, not name.startswith("wl"), one.address)
        for name, addresses in psutil.net_if_addrs().items()
        for one in addresses
        if one.family == family and "%" not in one.address  # a link-local address is no use in a browser
    ]
    return [address for *_, address in sorted(found, key=lambda row: row[:2])]
