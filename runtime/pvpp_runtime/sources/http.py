"""Fetches an http or https URL for FFmpeg.

FFmpeg's own client follows `http_proxy`, password and all, and checks no certificate of the
addresses that a playlist names.
"""

import io
import ssl
import string
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException, HTTPResponse
from urllib.parse import quote, unquote, urlsplit

from pvpp import SourceError

TIMEOUT_SECONDS = 10.0
"""For any stream's next bytes."""
TRUST_IT = "If its certificate is its own, name that file in SSL_CERT_FILE."

_PARTIAL = 206


class HttpClient:
    """Opens a URL and whatever it leads to. Only its own host and port are told its password."""

    def __init__(self, name: str) -> None:
        self._name, self._passwords = name, urllib.request.HTTPPasswordMgrWithDefaultRealm()
        self._opener = urllib.request.OpenerDirector()
        for handler in (
            urllib.request.HTTPHandler(),
            urllib.request.HTTPSHandler(context=ssl.create_default_context()),
            urllib.request.HTTPRedirectHandler(),
            urllib.request.HTTPCookieProcessor(),
            urllib.request.HTTPDigestAuthHandler(self._passwords),
            urllib.request.HTTPBasicAuthHandler(self._passwords),
            urllib.request.HTTPErrorProcessor(),
            urllib.request.HTTPDefaultErrorHandler(),
            urllib.request.UnknownHandler(),
        ):
            self._opener.add_handler(handler)

    def get(self, url: str, start: int = 0) -> HTTPResponse:
        with self.explained():
            parts = urlsplit(url)
            login, _, host = parts.netloc.rpartition("@")
            if login:
                user, _, password = map(unquote, login.partition(":"))
                self._passwords.add_password(None, f"{parts.scheme}://{host}", user, password)
            # A signed URL must go as it was given, so only what HTTP forbids is quoted.
            address = quote(parts._replace(netloc=host).geturl(), safe=string.punctuation)
            request = urllib.request.Request(
                address, headers={"Range": f"bytes={start}-"} if start else {}
            )
            response: HTTPResponse = self._opener.open(request, timeout=TIMEOUT_SECONDS)
            return response

    @contextmanager
    def explained(self) -> Iterator[None]:
        """The errors' own words could repeat the URL, with its secrets."""
        try:
            yield
        except (OSError, ValueError, HTTPException) as error:
            cause = (
                getattr(error, "reason", error)
                if isinstance(error, urllib.error.URLError)
                else error
            )
            if isinstance(cause, TimeoutError):
                said = f"gave no data for {TIMEOUT_SECONDS:g} s."
            elif isinstance(cause, ssl.SSLCertVerificationError):
                said = f"has a certificate that isn't trusted ({cause.verify_message}). {TRUST_IT}"
            elif isinstance(error, urllib.error.HTTPError):
                said = f"answers with the status {error.code}."
            else:
                said = f"can't be read: {getattr(cause, 'strerror', None) or type(cause).__name__}."
            raise SourceError(f"{self._name} {said}") from None


class HttpFile(io.RawIOBase):
    """One URL's bytes, as they arrive. It can seek if it has an end."""

    def __init__(self, client: HttpClient, url: str, start: int = 0) -> None:
        self._client, self._position, self._streamed_to = client, start, 0
        self._request(url)
        self.name = self._response.url
        """After redirects. FFmpeg finds a playlist's segments by it."""
        length = self._response.length or 0
        # Some cameras declare the largest length that their integers hold.
        is_endless = length in (0, 2**31 - 1, 2**32 - 1) or length > 2**40
        self.size = 0 if is_endless else self._streamed_to + length

    def starts_with(self, prefix: bytes) -> bool:
        with self._client.explained():
            return self._response.peek(len(prefix)).startswith(prefix)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return bool(self.size)

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self.size)[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        if self.size and self._position >= self.size:
            return b""
        if self._position != self._streamed_to:
            self._response.close()
            self._request(self.name)
        with self._client.explained():
            while (gap := self._position - self._streamed_to) and (
                skipped := self._response.read1(gap)
            ):
                self._streamed_to += len(skipped)
            data = self._response.read1(size)
        self._position = self._streamed_to = self._position + len(data)
        return data

    def close(self) -> None:
        if hasattr(self, "_response"):
            self._response.close()
        super().close()

    def _request(self, url: str) -> None:
        self._response = self._client.get(url, self._position)
        # A server without ranges starts from the beginning.
        self._streamed_to = self._position if self._response.status == _PARTIAL else 0
