"""How a client protects its channel and its token."""

import ipaddress
import os
import re
from pathlib import Path

import grpc

from pvpp.errors import PvppError

Tls = bool | str | os.PathLike[str] | None
"""True trusts the public authorities, a path trusts the certificates in it, and False is plain.
None is plain too, unless that would carry a token off this machine."""


def bearer(token: str) -> str:
    """Return the value of the `authorization` header. Space around the token doesn't count."""
    if not isinstance(token, str) or not re.fullmatch(r"\s*[!-~]{1,1024}\s*", token):
        raise PvppError("A token is one word of up to 1,024 ASCII letters, digits and signs.")
    return f"Bearer {token.strip()}"


def read_pem(path: str | os.PathLike[str], holding: str) -> bytes:
    """Return a PEM file that is `holding` a "CERTIFICATE" or a "PRIVATE KEY"."""
    try:
        data = Path(path).read_bytes().removeprefix(b"\xef\xbb\xbf")
    except OSError as error:
        raise PvppError(f"Can't read {path}: {error.strerror}.") from error
    if f"{holding}-----".encode() not in data:
        raise PvppError(f"{path} holds no {holding.lower()} in PEM form.")
    return data


def channel_credentials(address: str, tls: Tls, has_token: bool) -> grpc.ChannelCredentials | None:
    if tls is None:
        tls = has_token and not _is_local(address)
    if isinstance(tls, bool):
        return grpc.ssl_channel_credentials() if tls else None
    return grpc.ssl_channel_credentials(read_pem(tls, "CERTIFICATE"))


def _is_local(address: str) -> bool:
    host = address.rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() in ("localhost", "unix")
