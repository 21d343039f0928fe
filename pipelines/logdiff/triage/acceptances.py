"""The file of accepted findings. Users edit it too, so updates preserve comments."""

import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError, field_validator

from logdiff.atomic_files import write_atomically
from logdiff.errors import ConfigError
from logdiff.settings.section import Section
from logdiff.settings.triage import TriageOptions
from logdiff.store import Store
from logdiff.store.records import FindingRecord

_FILE = "triage.toml"
_TABLE = "accepted"
_WORKFLOWS = ("diff", "releases", "merchants", "coverage")


class Acceptance(Section):
    finding: str = Field(min_length=1)
    reason: str = Field(pattern=r"\S")
    summary: str | None = None  # Informational only.
    scope: str | None = None  # WORKFLOW or WORKFLOW:SUBJECT; everywhere if None.
    expires: date | None = None  # The last day on which it applies.
    rate: float | None = Field(None, ge=0, le=1)  # If None, it is accepted at any rate.
    ms: float | None = Field(None, ge=0)  # The accepted latency of a `slower` finding.

    @field_validator("scope")
    @classmethod
    def _validate_scope(cls, scope: str | None) -> str | None:
        if scope is not None and scope.partition(":")[0] not in _WORKFLOWS:
            raise ValueError(
                f"write one of {', '.join(_WORKFLOWS)}, perhaps with a release or merchant, "
                "as in merchants:shop-17"
            )
        return scope

    @classmethod
    def from_values(cls, values: Mapping[str, Any], origin: str = "") -> Acceptance:
        """Validate `values`; `origin` is the prefix of the ConfigError's message."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            cause = {
                "string_pattern_mismatch": "say why the finding is acceptable",
                "extra_forbidden": f"unknown key; choose from {', '.join(cls.model_fields)}",
            }.get(problem["type"], problem["msg"].removeprefix("Value error, "))
            raise ConfigError(f"{origin}{''.join(map(str, problem['loc']))}: {cause}.") from None

    def matches_scope(self, workflow: str, subject: str | None) -> bool:
        return self.scope in (None, workflow, f"{workflow}:{subject}")

    def has_expired(self, day: date | None = None) -> bool:
        """Return whether it has expired on `day`, which defaults to today in UTC."""
        return self.expires is not None and self.expires < (day or datetime.now(UTC).date())

    def is_exceeded_by(self, finding: FindingRecord, jump: float) -> bool:
        """Return whether `finding` exceeds the accepted latency or odds by the factor `jump`."""
        if self.ms is not None and finding.observed_ms is not None:
            return finding.observed_ms > jump * self.ms
        if self.rate is None or finding.rate_low is None or finding.rate_high is None:
            return False
        if finding.rate >= finding.reference_rate:
            return _is_odds_ratio_above(finding.rate_low, self.rate, jump)
        return _is_odds_ratio_above(self.rate, finding.rate_high, jump)


def _is_odds_ratio_above(high: float, low: float, factor: float) -> bool:
    return high * (1 - low) > factor * low * (1 - high)


@dataclass(frozen=True)
class TriageFile:
    store: Store
    options: TriageOptions

    @property
    def location(self) -> str:
        return self.options.file or self.store.locate(_FILE)

    @cached_property
    def acceptances(self) -> dict[str, list[Acceptance]]:
        """The entries by finding id, cached on first access."""
        try:
            content = tomllib.loads(self._read())
        except tomllib.TOMLDecodeError as error:
            raise ConfigError(f"{self.location}: {error}.") from None
        entries = content.pop(_TABLE, [])
        if content or not isinstance(entries, list):
            raise ConfigError(f"{self.location}: every entry must begin with [[{_TABLE}]].")
        by_finding_id: dict[str, list[Acceptance]] = {}
        for number, entry in enumerate(entries, 1):
            acceptance = Acceptance.from_values(entry, f"{self.location}: entry {number}: ")
            by_finding_id.setdefault(acceptance.finding, []).append(acceptance)
        return by_finding_id

    def update_acceptances(
        self, remove: Callable[[Acceptance], bool], add: Acceptance | None = None
    ) -> list[Acceptance]:
        """Add `add`; remove and return the entries that match `remove`. Needs `PUBLISH_LOCK`."""
        import tomlkit

        removed = [a for entries in self.acceptances.values() for a in entries if remove(a)]
        if not removed and add is None:
            return []
        document = tomlkit.parse(self._read())
        entries = document.setdefault(_TABLE, tomlkit.aot())
        for index in reversed(range(len(entries))):
            if Acceptance.from_values(entries[index].unwrap()) in removed:
                del entries[index]
        if add is not None:
            entries.append(add.model_dump(exclude_none=True))
        content = tomlkit.dumps(document).encode()
        if self.options.file is None:
            self.store.write_file(_FILE, content)
        else:
            write_atomically(Path(self.options.file).expanduser().resolve(), content)
        del self.__dict__["acceptances"]
        return removed

    def _read(self) -> str:
        if self.options.file is None:
            content = self.store.read_file(_FILE) or b""
        else:
            path = Path(self.options.file).expanduser()
            content = path.read_bytes() if path.exists() else b""
        try:
            return content.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise ConfigError(f"{self.location}: not UTF-8 text; save it as UTF-8.") from None
