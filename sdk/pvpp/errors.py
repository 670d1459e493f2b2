"""Errors that users can cause. Each message gives the cause and, where there is one, the remedy."""


class PvppError(Exception):
    """The base of every error that is not a bug in pvpp."""


class InvalidFrameError(PvppError):
    """A frame, or what is asked of it, is malformed, can't be decoded, or is past a size limit."""


class SourceError(PvppError):
    """A picture, folder, video, camera or stream can't be read."""


class SurfaceError(PvppError):
    """A surface can't be calibrated or read, doesn't fit the frames, or is needed and absent."""


class BundleError(PvppError):
    """A bundle is missing or damaged, or can't be written."""


class BackendError(PvppError):
    """The backend or precision that was asked for can't run here."""


class DeviceLostError(BackendError):
    """The GPU failed in a way that only a new process recovers from."""


class UnavailableError(PvppError):
    """The server can't be reached, or went away."""


class AuthenticationError(PvppError):
    """The server wants a token, or another one."""


class DeadlineExceededError(PvppError):
    """The server did not answer in time."""


class LimitExceededError(PvppError):
    """The server is at a limit: too many calls, or too large a message."""


class ServerError(PvppError):
    """The server failed in a way that the client can't put right."""
