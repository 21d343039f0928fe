"""`logdiff.accept`, `logdiff.reopen` and `logdiff.list_findings`."""

import re
from datetime import UTC, date, datetime, timedelta
from os import PathLike

import polars as pl

from logdiff.api.config import Config, resolve_settings
from logdiff.durations import parse_duration_us
from logdiff.errors import ConfigError
from logdiff.stages import triage
from logdiff.store import Store
from logdiff.triage.acceptances import Acceptance, TriageFile


def accept(
    finding_id: str,
    reason: str,
    *,
    scope: str | None = None,
    expires: date | str | None = None,
    store: str | PathLike[str] | None = None,
    config: Config = None,
) -> Acceptance:
    """Stop a finding from failing runs, until it expires or its rate jumps.

    `scope` is a workflow, or `releases:4.10.0`, `merchants:shop-17` or `coverage:4.10.0`.
    `expires` is the last day on which it holds, or a number of days from now such as `30d`.
    """
    settings = resolve_settings(config, store)
    return triage.accept_finding(
        Store(settings.store), finding_id, reason, scope, _parse_expiry(expires), settings
    )


def reopen(
    finding_id: str,
    *,
    scope: str | None = None,
    store: str | PathLike[str] | None = None,
    config: Config = None,
) -> int:
    """Delete the acceptances of `finding_id` with `scope`, or with any; return their count."""
    settings = resolve_settings(config, store)
    return triage.reopen_finding(Store(settings.store), finding_id, scope, settings)


def list_findings(
    *, store: str | PathLike[str] | None = None, config: Config = None
) -> pl.DataFrame:
    """List the findings that each workflow's latest batch raises, then all other acceptances."""
    settings = resolve_settings(config, store)
    return triage.list_findings(Store(settings.store), settings)


def locate_triage_file(config: Config = None) -> str:
    """Return the path or URL of the file that holds the acceptances."""
    settings = resolve_settings(config)
    return TriageFile(Store(settings.store), settings.triage).location


def _parse_expiry(value: date | str | None) -> date | None:
    if not isinstance(value, str):
        return value
    if re.fullmatch(r"\d{1,5}d", value):
        return datetime.now(UTC).date() + timedelta(microseconds=parse_duration_us(value))
    try:
        return date.fromisoformat(value)
    except ValueError:
        raise ConfigError(
            f"{value!r} is not an expiry date; write it as 2026-03-09 or 30d."
        ) from None
