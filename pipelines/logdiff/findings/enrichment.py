"""Where a finding concentrates, how its traces end, and where to look in the logs."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from logdiff.automata import Automaton
from logdiff.features.kinds import Feature, FeatureKind
from logdiff.features.membership import ALL_TRACES, Membership
from logdiff.features.parameters import MIN_COVERAGE
from logdiff.findings.aggregation import aggregate
from logdiff.findings.contexts import index_contexts
from logdiff.findings.event_graph import EventGraph
from logdiff.findings.finding import Concentration, Example, ExpectedEvent, Finding, OutcomeRate
from logdiff.findings.hypothesis_tests import compute_wilson_interval
from logdiff.findings.rate_descriptions import RateCounts

_MAX_LISTED = 6
_MIN_CONCENTRATED_TRACES = 5
_EPOCH = datetime.fromtimestamp(0, UTC)


class FindingEnricher:
    """The summed result of the last pass. A finding is named by its key in `Membership`."""

    def __init__(
        self,
        reference: Membership,
        observed: Sequence[Membership],
        reference_outcomes: pl.DataFrame,
        graph: EventGraph,
        automaton: Automaton,
    ) -> None:
        self._graph, self._automaton, self._reference_outcomes = (
            graph,
            automaton,
            reference_outcomes,
        )
        parts = [reference, *observed]
        self.contexts = index_contexts(
            aggregate("contexts", (p.contexts for p in parts)), "finding"
        )
        totals = aggregate("finding_totals", (part.totals for part in parts))
        self._totals = {
            (row["finding"], row["is_observed"]): row for row in totals.iter_rows(named=True)
        }
        self.keys = totals.filter("is_observed")["finding"].to_list()
        self._examples: dict[int, list[Example]] = defaultdict(list)
        examples = aggregate("finding_examples", (part.examples for part in observed))
        for key, trace_id, file, line, event in examples.iter_rows():
            text = graph.space.get_name(event)
            self._examples[key].append(Example(trace_id=trace_id, file=file, line=line, text=text))
        self._index_attributes(aggregate("finding_attributes", (p.attributes for p in observed)))

    def get_total(self, key: int, column: str) -> np.ndarray:
        """Return `column` of sql/aggregates/finding_totals.sql by side."""
        return np.array(
            [self._totals.get((key, side), {}).get(column) or 0 for side in (False, True)]
        )

    def get_lead_counts(self, key: int) -> RateCounts:
        return RateCounts(self.get_total(key, "lead_traces"), self.get_total(key, "exposed_traces"))

    def get_fixed_value(self, key: int, attribute: str) -> tuple[str | None, float]:
        """Return the value that nearly all of a finding's traces have, and its overall fraction."""
        return self._fixed_values.get((key, attribute), (None, 1.0))

    def enrich(
        self,
        finding: Finding,
        key: int,
        branch: int | None,
        reference_hits: int,
        reference_size: int,
    ) -> None:
        """Fill in the figures of `finding`, which lies after the event `branch`."""
        observed_size = self._graph.space.observed_counts.trace_count
        finding.traces = int(self.get_total(key, "traces")[1])
        finding.rate = finding.traces / observed_size
        finding.rate_low, finding.rate_high = compute_wilson_interval(finding.traces, observed_size)
        if reference_size:
            finding.reference_rate = reference_hits / reference_size
            interval = compute_wilson_interval(reference_hits, reference_size)
            finding.reference_rate_low, finding.reference_rate_high = interval
        if (first_us := self._totals[key, True]["first_seen_us"]) is not None:
            finding.first_seen_at = _EPOCH + timedelta(microseconds=first_us)
        finding.entry_point = self.get_fixed_value(key, "entry_point")[0]
        finding.service = finding.service or self.get_fixed_value(key, "service")[0]
        finding.concentration = self._concentrations[key][:_MAX_LISTED]
        finding.examples = self._examples[key]
        finding.outcomes = self._list_outcomes(key, branch)
        if branch is not None:
            finding.after_event = self._graph.space.get_name(branch)
            finding.expected = self._list_expected(branch)[:_MAX_LISTED]

    def _index_attributes(self, rows: pl.DataFrame) -> None:
        sizes = {key: int(self.get_total(key, "traces")[1]) for key in self.keys}
        total = self._graph.space.observed_counts.trace_count
        overall = rows.filter(finding=ALL_TRACES).select(
            "attribute", "value", overall=pl.col("traces") / total
        )
        size, share, expected = pl.col("size"), pl.col("share"), pl.col("overall")
        rows = (
            rows.filter(pl.col("finding") != ALL_TRACES)
            .join(overall, ["attribute", "value"])
            .with_columns(size=pl.col("finding").replace_strict(sizes, return_dtype=pl.Int64))
            .with_columns(share=pl.col("traces") / size)
            .sort(expected - share, "attribute", "value")
        )
        columns = ("finding", "attribute", "value", "share", "overall")
        self._fixed_values = {
            (key, attribute): (value, overall_share)
            for key, attribute, value, _, overall_share in rows.filter(share >= MIN_COVERAGE)
            .select(columns)
            .iter_rows()
        }
        self._outcomes: dict[int, dict[str, float]] = defaultdict(dict)
        for key, _, value, rate, _ in rows.filter(attribute="outcome").select(columns).iter_rows():
            self._outcomes[key][value] = rate
        concentrated = rows.filter(
            ~pl.col("attribute").is_in(["outcome", "entry_point"]),
            pl.col("traces") >= _MIN_CONCENTRATED_TRACES,
            share >= 0.1,
            share - expected > 4 * (expected * (1 - expected) / size).sqrt(),
            share * (1 - expected) >= 3 * expected * (1 - share),
        )
        self._concentrations: dict[int, list[Concentration]] = defaultdict(list)
        for key, attribute, value, rate, overall_rate in concentrated.select(columns).iter_rows():
            self._concentrations[key].append(
                Concentration(
                    attribute=attribute, value=value, share=rate, overall_share=overall_rate
                )
            )

    def _list_outcomes(self, key: int, branch: int | None) -> list[OutcomeRate]:
        """Return how the finding's traces end, beside reference traces that reach `branch`."""
        if not (observed := self._outcomes[key]):
            return []
        event = self._graph.space.boundary if branch is None else branch
        rows = self._reference_outcomes.filter(feature=Feature(FeatureKind.PRESENT, event).id)
        counts = dict(rows.group_by("outcome").agg(pl.col("traces").sum()).iter_rows())
        reference = {
            name: n / sum(counts.values()) for name, n in counts.items() if name is not None
        }
        names = sorted(
            {*observed, *(name for name, rate in reference.items() if rate >= 0.01)},
            key=lambda name: (-max(observed.get(name, 0.0), reference.get(name, 0.0)), name),
        )
        return [
            OutcomeRate(
                outcome=name,
                share=observed.get(name, 0.0),
                reference_share=reference.get(name, 0.0) if reference else None,
            )
            for name in names[:_MAX_LISTED]
        ]

    def _list_expected(self, branch: int) -> list[ExpectedEvent]:
        """Return what follows `branch` in the reference, or else in the model."""
        space, model = self._graph.space, self._automaton
        if space.reference_counts.trace_count:
            successors = self._graph.list_successors(branch)
            return [ExpectedEvent(event=space.get_name(e), share=rate) for e, rate in successors]
        states, name = np.array([model.initial]), space.get_name(branch)
        if name is not None:
            states = model.target[
                model.event == (model.names.index(name) if name in model.names else -1)
            ]
        leaving = np.isin(model.source, states)
        counts = np.bincount(model.event[leaving], model.counts[leaving], len(model.names))
        total = counts.sum() + model.final_counts[np.unique(states)].sum()
        return [
            ExpectedEvent(event=model.names[event], share=counts[event] / total if total else None)
            for event in sorted(set(model.event[leaving].tolist()), key=lambda e: (-counts[e], e))
        ]
