"""Sends alerts through Apprise. URLs are secrets, so errors name only their index."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import SecretStr

from logdiff.errors import LogdiffError

_VARIABLE = re.compile(r"\$\{(\w+)\}")


class AlertError(LogdiffError):
    """An alert was not delivered."""


def deliver_alert(url: SecretStr, title: str, body: str) -> None:
    import apprise

    url_template = url.get_secret_value()
    if unset_variables := [
        name for name in _VARIABLE.findall(url_template) if not os.environ.get(name)
    ]:
        raise AlertError(f"needs the environment variable {unset_variables[0]}")
    with _suppress_loggers("apprise", "urllib3.connectionpool"):
        service = apprise.Apprise()
        if not service.add(_VARIABLE.sub(lambda match: os.environ[match[1]], url_template)):
            raise AlertError("is not a URL that Apprise supports")
        if not service.notify(body, title, body_format=apprise.NotifyFormat.TEXT):
            raise AlertError("refused the alert, or could not be reached", retryable=True)


@contextmanager
def _suppress_loggers(*names: str) -> Iterator[None]:
    """Disable the loggers `names`, which would write URLs to Airflow's task log."""
    previous_states = {logger: logger.disabled for logger in map(logging.getLogger, names)}
    for logger in previous_states:
        logger.disabled = True
    try:
        yield
    finally:
        for logger, disabled in previous_states.items():
            logger.disabled = disabled
