"""Says in the log when an alert comes and when it clears."""

import logging

from pvpp import REMEDIES, Alert, Result

_log = logging.getLogger(__name__)


class AlertLog:
    def __init__(self) -> None:
        self._raised: tuple[Alert, ...] = ()

    def update(self, result: Result) -> None:
        if result.end_of_stream:
            return
        for alert in result.alerts:
            if alert not in self._raised:
                remedy = REMEDIES.get(alert, "")  # A newer server may have others.
                _log.warning("%s: %s", alert, remedy, extra={"event": "alert", "alert": alert})
        for alert in self._raised:
            if alert not in result.alerts:
                _log.info(
                    "%s has cleared.", alert, extra={"event": "alert_cleared", "alert": alert}
                )
        self._raised = result.alerts
