"""Errors that a user can act on. The CLI prints them as one message, with exit status 2."""


class LogdiffError(Exception):
    """A failure whose message names the cause and, where there is one, the fix.

    `retryable` is true if the same call may succeed later, without any change by the user.
    """

    retryable = False

    def __init__(self, *arguments: object, retryable: bool | None = None) -> None:
        super().__init__(*arguments)
        if retryable is not None:
            self.retryable = retryable


class InputError(LogdiffError):
    """A log or table cannot be read; the message names the file and the line."""

    retryable = True  # The file may be in the middle of an upload.


class ModelError(LogdiffError):
    """A model is malformed, or does not support the requested operation."""


class ConfigError(LogdiffError):
    """A setting or option is unknown or out of range."""


class LimitError(LogdiffError):
    """The operation would exceed a documented limit, and was refused."""


class StoreError(LogdiffError):
    """The store cannot be read or written."""
