"""From the buckets' feature counts to ranked findings."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from logdiff.automata import Specification
from logdiff.features.bucket_features import BucketFeatures
from logdiff.features.kinds import (
    EDIT_KINDS,
    Feature,
    FeatureKind,
    decode_features,
    get_denominators,
)
from logdiff.features.membership import (
    TracePredicate,
    count_outcomes_by_event,
    evaluate_predicate,
    list_members,
)
from logdiff.features.parameters import ERROR_ALPHA_FACTOR, LARGE_RATIO
from logdiff.findings.aggregation import aggregate
from logdiff.findings.attribution import ChangeAttributor
from logdiff.findings.candidates import (
    Candidate,
    force_candidates,
    limit_candidates,
)
from logdiff.findings.changes import AttributedChange, build_change
from logdiff.findings.contexts import index_contexts
from logdiff.findings.critical_events import list_forced_features
from logdiff.findings.enrichment import FindingEnricher
from logdiff.findings.event_graph import EventGraph
from logdiff.findings.feature_tests import FeatureTester
from logdiff.findings.finding import Finding
from logdiff.findings.finding_builder import FindingBuilder
from logdiff.findings.hypothesis_tests import compute_log_p, compute_odds_ratio
from logdiff.findings.missing_events import find_missing_events
from logdiff.findings.notes import list_comparison_notes
from logdiff.findings.ranking import rank_findings
from logdiff.findings.rule_checks import RuleCheck, check_rules, list_rule_notes
from logdiff.findings.scopes import compare_scopes, hold_out_runs
from logdiff.findings.signatures import Signatures, list_signature_features
from logdiff.findings.stratification import CountTable
from logdiff.findings.untraced_errors import UntracedEvents, count_lines, find_untraced_errors
from logdiff.settings import Settings
from logdiff.settings.findings import Kind

logger = logging.getLogger(__name__)

_TRACE_SCHEMA = pl.Schema({"finding_id": pl.String(), "trace_id": pl.String()})


@dataclass(frozen=True, eq=False, kw_only=True)
class DetectionResult:
    findings: Sequence[Finding] = ()  # In order of rank.
    finding_traces: pl.DataFrame = field(default_factory=_TRACE_SCHEMA.to_frame)
    rule_checks: Sequence[RuleCheck] = ()
    notes: Sequence[str] = ()
    min_detectable_rate: float | None = None
    untraced_rates: tuple[float, float] = (0, 0)  # By side: the fraction of events with no trace.
    cut_traces: int = 0  # Those that deviate where the edge of the input may have cut them.
    unexplained_traces: int = 0  # Those with unraised new events, if they are unexpectedly many.


@dataclass(frozen=True, eq=False, kw_only=True)
class ChangeDetector:
    reference: BucketFeatures
    # Loads the observed buckets one at a time, once for each of two passes.
    load_observed: Callable[[], Iterable[BucketFeatures]]
    specification: Specification
    settings: Settings
    run_count: int = 1  # The runs that share `findings.alpha`, such as a week's merchants.
    # Tests are not meant to have the rates and durations of live traffic.
    is_structure_only: bool = False
    untraced: UntracedEvents | None = None

    def detect(self, observed_counts: Sequence[pl.DataFrame]) -> DetectionResult:
        """`observed_counts` has the result of `count_features` for each observed bucket."""
        space = self.reference.bucket.space
        graph, counts = EventGraph(space), self._sum_counts(observed_counts)
        scopes = compare_scopes(counts, space, are_runs=self.reference.are_blocks_runs)
        tester = FeatureTester(scopes, space, self.settings, self.run_count)
        if self.reference.are_blocks_runs:
            tester.adjust_alpha(hold_out_runs(scopes))
        significant = force_candidates(
            tester.list_candidates(is_structure_only=self.is_structure_only),
            list_forced_features(
                scopes.table, space, is_hand_written=self.specification.hand_written
            ),
        )
        candidates = limit_candidates(significant)
        logger.info("%d of %d tests are significant.", len(significant), len(tester.overall.rows))
        changes = self._attribute(candidates, graph, scopes.table) if candidates else []

        predicates = [change.predicate for change in changes]
        members = [list_members(features, predicates) for features in self.load_observed()]
        enricher = FindingEnricher(
            list_members(self.reference, predicates),
            members,
            count_outcomes_by_event(self.reference),
            graph,
            self.specification.automaton,
        )
        builder = FindingBuilder(graph, scopes.table, enricher)
        by_key = {key: builder.build(key, change) for key, change in enumerate(changes)}
        p_values = tester.overall.get_p_values()
        # Differences that were left out of attribution only for its size limit are still raised.
        unexamined = {c.feature.id for c in significant} - {c.feature.id for c in candidates}
        for key in enricher.keys[len(changes) :]:
            feature = Feature.from_id(key)
            by_key[key] = builder.build(
                key, AttributedChange(predicate=TracePredicate(any_of=[feature]))
            )
            by_key[key].p_value = (
                p_values.get(key, 1.0) if len(self.reference.bucket.traces) else None
            )
            by_key[key].raised = key in unexamined or self.specification.hand_written
        by_change = dict(zip(changes, by_key.values(), strict=False))
        for change, finding in by_change.items():
            if finding.kind in (Kind.VANISHED, Kind.SHIFTED, Kind.SLOWER):
                finding.reference_path = self._find_reference_path(change)

        findings = list(by_key.values())
        findings += self._find_whole_run_changes(graph, findings)
        for finding in findings:
            if finding.raised and finding.kind in self.settings.findings.ignore_kinds:
                finding.raised, finding.is_ignored = False, True
        findings = rank_findings(
            findings, self.settings.findings.alpha, by_volume=self.is_structure_only
        )
        traces = pl.concat(part.traces for part in members)
        finding_ids = {key: finding.finding_id for key, finding in by_key.items()}
        is_unexplained = pl.col("finding").is_in(
            [k for k, f in by_key.items() if f.new_events and f.initial_status == "chance"]
        )
        untraced_counts, line_counts = (
            count_lines(self.untraced, graph) if self.untraced else np.zeros((2, 2))
        )
        reference_rate, observed_rate = untraced_counts / np.maximum(line_counts, 1)
        min_rate = tester.compute_min_detectable_rate()
        if self.specification.hand_written:
            min_rate = 1 / space.observed_counts.trace_count
        return DetectionResult(
            findings=findings,
            finding_traces=traces.select(
                finding_id=pl.col("finding").replace_strict(finding_ids, return_dtype=pl.String),
                trace_id="trace_id",
            ).cast(_TRACE_SCHEMA),
            rule_checks=check_rules(space, scopes.table, p_values, by_change),
            notes=[*list_comparison_notes(space, scopes, tester.overall), *list_rule_notes(space)],
            min_detectable_rate=min_rate,
            untraced_rates=(float(reference_rate), float(observed_rate)),
            cut_traces=int(scopes.table.sum_hits(np.array([Feature(FeatureKind.CUT).id]))[0, 1]),
            unexplained_traces=self._count_unexplained(
                graph, traces.filter(is_unexplained), min_rate
            ),
        )

    def _sum_counts(self, observed_counts: Sequence[pl.DataFrame]) -> pl.DataFrame:
        if len(self.reference.bucket.traces):
            return aggregate("feature_counts", [self.reference.count_features(), *observed_counts])
        # Without its traces, all that is known of the reference is how many of them deviate.
        observed = pl.concat(observed_counts)
        features = observed["feature"].to_numpy()
        kinds = decode_features(features)[0]
        is_deviation = np.isin(kinds, (FeatureKind.NEW_EVENT, *EDIT_KINDS, FeatureKind.DEVIATION))
        is_tested = is_deviation | np.isin(kinds, (FeatureKind.INCOMPLETE, FeatureKind.RULE))
        is_total = np.isin(features, get_denominators(features[is_tested])) | (
            kinds == FeatureKind.SETTLED
        )
        total = int(self.specification.automaton.final_counts.sum())
        hits = is_total * total + is_deviation * round(
            total * (self.specification.false_alarm_rate or 0)
        )
        reference = observed.with_columns(hits=hits, block=0, is_observed=False)
        reference = reference.filter(hits > 0, kinds != FeatureKind.RULE_APPLIES).unique()
        is_kept = is_tested | is_total | (kinds == FeatureKind.RULE_APPLIES)
        return aggregate("feature_counts", [reference, observed.filter(is_kept)])

    def _attribute(
        self, candidates: Sequence[Candidate], graph: EventGraph, table: CountTable
    ) -> list[AttributedChange]:
        feature_ids, signatures, contexts = list_signature_features(candidates), [], []
        described_ids = feature_ids[decode_features(feature_ids)[0] >= FeatureKind.MOVED_FROM]
        for side in ([self.reference], self.load_observed()):
            for features in side:
                signatures.append(features.count_signatures(feature_ids))
                contexts.append(features.count_contexts(described_ids))
        summed = Signatures(
            aggregate("signatures", signatures), feature_ids, candidates, graph.space
        )
        by_feature = index_contexts(aggregate("contexts", contexts), "feature")
        attributor = ChangeAttributor(candidates, summed, by_feature, graph, table)
        return [build_change(cluster, attributor, by_feature) for cluster in attributor.attribute()]

    def _count_unexplained(
        self, graph: EventGraph, traces: pl.DataFrame, min_rate: float | None
    ) -> int:
        """Return the number of `traces` with unraised new events, if it is more than expected.

        By Good-Turing, new events are as frequent as those that one reference trace alone logs.
        A pass would also be a false claim if they are in more than `min_rate` of the traces.
        """
        reference, observed = graph.trace_counts
        counts = np.array([(reference[:-1] == 1).sum(), traces["trace_id"].n_unique()])
        sizes = np.maximum([reference[-1], observed[-1]], 1)
        rates, alpha = (
            np.minimum(counts / sizes, 1),
            self.settings.findings.alpha * ERROR_ALPHA_FACTOR,
        )
        is_unexpected = compute_log_p(rates, sizes) <= np.log(alpha / self.run_count)
        odds_ratio = compute_odds_ratio(rates)
        if rates[1] >= (min_rate or 1) and odds_ratio >= self.settings.findings.min_odds_ratio**2:
            return int(counts[1])
        return int(counts[1]) if is_unexpected and odds_ratio >= LARGE_RATIO else 0

    def _find_reference_path(self, change: AttributedChange) -> list[str] | None:
        """Return the most frequent reference variant that has the change's lead feature."""
        traces = self.reference.bucket.traces
        selected, *_ = evaluate_predicate(self.reference, TracePredicate(any_of=[change.lead]))
        if not len(selected):
            return None
        return list(traces.variants[int(np.bincount(traces.variant[selected]).argmax())])

    def _find_whole_run_changes(
        self, graph: EventGraph, findings: Sequence[Finding]
    ) -> list[Finding]:
        """Return the findings that no observed trace shows, unless others account for them."""
        if self.is_structure_only:
            return []
        changes = []
        if self.untraced is not None:
            changes.append(find_untraced_errors(self.untraced, graph, self.run_count))
        if self.reference.are_blocks_runs:
            changes.append(find_missing_events(self.reference, graph, self.run_count))
        raised, remaining = [finding for finding in findings if finding.raised], []
        for change in filter(None, changes):
            related = [
                finding
                for finding in raised
                if not set(finding.events).isdisjoint(change.events)
                or (change.kind == Kind.VANISHED and finding.is_harmful)
            ]
            if related:
                related[0].evidence.append(change.summary)
            else:
                remaining.append(change)
                raised += [change] * change.raised
        return remaining
