"""Keeps other sites' pages out. A browser lets any page open a socket to any address."""

import ipaddress
import socket
from collections.abc import Sequence

from yarl import URL

from pvpp import PvppError

_LOOPBACK = ("localhost", "127.0.0.1")  # On our own port, a page from either is our own.


class Origins:
    """Raises `PvppError` if one of `allowed` isn't an origin."""

    def __init__(self, allowed: Sequence[str], *, tls: bool, loopback: bool) -> None:
        self._allowed, self._tls = set(map(_require_origin, allowed)), tls
        own = socket.gethostname().lower()
        self._hosts = {"localhost", *(URL(origin).host for origin in self._allowed)}
        self._hosts |= set() if loopback else {own, f"{own}.local"}

    def refusal(self, host: str, origin: str | None) -> str | None:
        """Say why a request with these headers is refused, or return None."""
        own = _origin(f"{'https' if self._tls else 'http'}://{host}")
        # A site can point its name at us and so share our origin, but our certificate won't fit.
        if not own or not (self._tls or self._is_ours(URL(own).host or "")):
            return f"The host {host[:100]!r} isn't known here. {_remedy(own)}"
        twins = (str(URL(own).with_host(name)) for name in _LOOPBACK if URL(own).host in _LOOPBACK)
        if origin is None or _origin(origin) in (own, *twins, *self._allowed):
            return None
        return f"A page from {origin[:100]!r} may not connect. {_remedy(_origin(origin))}"

    def _is_ours(self, host: str) -> bool:
        try:
            return bool(ipaddress.ip_address(host))
        except ValueError:
            return host in self._hosts


def _origin(text: str) -> str | None:
    """Return a URL's origin in its one spelling, if it has one."""
    try:
        url = URL(text.strip())
        origin = str(url.origin()) if url.host and url.scheme else ""
    except ValueError:
        return None
    return origin if origin.isascii() and origin.isprintable() and 0 < len(origin) < 300 else None


def _require_origin(text: str) -> str:
    if not (origin := _origin(text)) or "*" in origin:
        raise PvppError(f"--allow-origin takes one origin, such as http://localhost:5173: {text!r}")
    return origin


def _remedy(origin: str | None) -> str:
    if not origin:
        return "Serve the page with --apps, or from a web server that --allow-origin names."
    return f"If it is yours, start pvpp-serve with --allow-origin {origin}"
