"""Validates and mines the rules that a run checks. `logdiff.rules` is imported lazily."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from logdiff.errors import ConfigError, LimitError
from logdiff.hashing import hash_column
from logdiff.settings import Settings
from logdiff.traces import Traces

if TYPE_CHECKING:
    from logdiff.rules.rule import MinedRule

logger = logging.getLogger(__name__)

# With a lower support, no increase in violations could be significant.
_MIN_WATCHED_SUPPORT = 20
# A larger reference is sampled for mining. Rules are still tested against all of it.
_MAX_MINED_EVENTS = 1_000_000


@dataclass(frozen=True, kw_only=True)
class RuleRecord:
    """A mined rule, with the columns of `MINED_RULE`."""

    rule: str
    sentence: str
    events: list[str]
    support: int
    confidence: float
    within_ms: float | None


def validate_rules(settings: Settings) -> None:
    """Raise ConfigError if a rule in `rules.require` cannot be parsed."""
    for number, text in enumerate(settings.rules.require, 1):
        from logdiff.rules.rule import parse_rule

        try:
            parse_rule(text)
        except (ConfigError, LimitError) as error:
            raise ConfigError(f"rules.require, rule {number}: {error}") from None


def mine_watched_rules(
    reference: Traces, settings: Settings, *, timed: bool = True
) -> list[RuleRecord]:
    """Mine the rules of `reference` that other traces are checked against."""
    from logdiff.rules.mining import mine_template
    from logdiff.rules.templates import parse_template

    support = max(settings.rules.support, _MIN_WATCHED_SUPPORT)
    options, traces = settings.rules.model_copy(update={"support": support}), reference.complete()
    event_count = int(np.diff(traces.variants.offsets) @ traces.variants.counts)
    if event_count > _MAX_MINED_EVENTS:
        max_traces = max(len(traces) * _MAX_MINED_EVENTS // event_count, 1)
        traces = traces.filter(hash_column("trace_id").rank("ordinal") <= max_traces)
    if not timed:
        traces = Traces.build(traces.variants, traces.table.drop("gaps_ms"))
    records = []
    for text in options.watch_templates:
        try:
            mined = mine_template(parse_template(text), traces, options)
        except LimitError as error:
            # A limit on mining must not prevent the run's other findings.
            logger.warning("No %s rules are watched: %s", text, error)
            continue
        except ConfigError as error:
            raise ConfigError(f"rules.watch_templates: {error}") from None
        records += build_rule_records(mined[: options.watch_rules])
    return records


def build_rule_records(rules: Iterable[MinedRule]) -> list[RuleRecord]:
    return [
        RuleRecord(
            rule=mined.rule.text,
            sentence=mined.rule.sentence,
            events=list(mined.rule.events),
            support=mined.support,
            confidence=mined.confidence,
            within_ms=mined.within_ms,
        )
        for mined in rules
    ]
