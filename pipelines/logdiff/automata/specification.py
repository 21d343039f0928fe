"""The model that traces are aligned against."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from logdiff.automata.automaton import Automaton
from logdiff.automata.concurrency import Concurrency
from logdiff.automata.notebook_display import NotebookDisplayMixin
from logdiff.settings.learn import LearnOptions
from logdiff.traces import Variants


@dataclass(frozen=True, eq=False, kw_only=True)
class Specification(NotebookDisplayMixin):
    """A deterministic automaton over traces in canonical order, and its provenance."""

    automaton: Automaton
    concurrency: Concurrency = field(default_factory=Concurrency)
    # The fully resolved learning options. None if logdiff did not learn it.
    options: LearnOptions | None = None
    # The fraction of held-out reference traces that a model learned without them rejects.
    false_alarm_rate: float | None = None
    # The training traces, in logged order, from which findings take their reference rates.
    reference: Variants | None = None
    # The merchant of each training trace, in order of variant, for stratified tests.
    merchants: pl.Series | None = None
    # The mapping from messages to event names, as JSON data, to apply to other logs.
    naming: Mapping[str, Any] = field(default_factory=dict)

    @property
    def hand_written(self) -> bool:
        """Whether it has no counts: without reference rates, one deviation is a finding."""
        return not (self.automaton.counts.any() or self.automaton.final_counts.any())
