"""A client's subscription to a server's own camera."""

import logging
import threading
from collections.abc import Generator, Iterator

from pvpp._transport import wire
from pvpp._transport.connection import SUBSCRIBED, Connection, backoff_seconds
from pvpp._transport.mailbox import Mailbox
from pvpp.closing import Closing
from pvpp.errors import LimitExceededError, UnavailableError
from pvpp.results import Result
from pvpp.touches import final_ups, with_final_ups

_log = logging.getLogger(__name__)


class Subscription(Closing):
    """A thread reads all that arrives, or a slow caller would be fed from the network's buffers."""

    def __init__(
        self,
        connection: Connection,
        request: bytes,
        reconnect: bool,
        wait: bool,
        silence_seconds: float | None,
    ) -> None:
        self._connection, self._request = connection, request
        self._reconnect, self._wait, self._silence_seconds = reconnect, wait, silence_seconds
        self._mailbox = Mailbox()
        self._cancelled = threading.Event()
        self._call = connection.start("Subscribe", self._request)
        threading.Thread(target=self._follow, name="pvpp-subscription", daemon=True).start()

    def results(self) -> Generator[Result, None, None]:
        seconds = self._silence_seconds
        return with_final_ups(self._mailbox if seconds is None else self._with_silences(seconds))

    def cancel(self) -> None:
        """End the subscription from any thread, without waiting."""
        self._cancelled.set()
        self._mailbox.end()
        self._call.cancel()

    def close(self) -> None:
        self.cancel()

    def _with_silences(self, seconds: float) -> Iterator[Result]:
        last = Result(0, 0, 0, 0, hands=())
        while True:
            # An open touch is listed in every result, and is lifted before a silence counts.
            while not final_ups(last) and self._mailbox.is_silent_for(seconds):
                yield last.without_frame()
            if not (result := next(self._mailbox, None)):
                return
            yield (last := result)

    def _follow(self) -> None:
        try:
            self._read_calls()
        except Exception as error:
            self._mailbox.end(error)
        finally:
            self._call.cancel()

    def _read_calls(self) -> None:
        waits, admitted = backoff_seconds(), False
        while not self._mailbox.ended:
            try:
                with self._connection.typed_errors():
                    # The server says this much at once, even while its camera is away.
                    admitted |= any(
                        key == SUBSCRIBED for key, _ in self._call.initial_metadata() or ()
                    )
                    for response in self._call:
                        self._mailbox.put(wire.decode_result(response.result))
                        if self._mailbox.ended:
                            return
                        waits = backoff_seconds()
                raise UnavailableError("The server ended the subscription.")
            except (UnavailableError, LimitExceededError) as error:
                if not (self._reconnect if admitted else self._wait):
                    raise
                self._mailbox.interrupt()
                if self._cancelled.wait(next(waits)):
                    return
                _log.info("%s Reconnecting.", error)
                self._call = self._connection.start("Subscribe", self._request)
                if self._cancelled.is_set():
                    return
