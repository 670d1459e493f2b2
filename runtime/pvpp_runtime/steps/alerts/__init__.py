"""Notices what would otherwise make a camera miss touches, or misplace them, in silence."""

from pvpp_runtime.steps.alerts.monitor import AlertMonitor

__all__ = ["AlertMonitor"]
