"""Evaluating one comparison of `diff` or a workflow: alignments, findings and a verdict."""

import logging
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial

import polars as pl

from logdiff.automata import Specification
from logdiff.features.event_counts import EventCounts
from logdiff.features.space import FeatureSpace
from logdiff.findings.detection import ChangeDetector, DetectionResult
from logdiff.findings.preparation import extract_reference, prepare_space, restore_reference
from logdiff.findings.untraced_errors import UntracedEvents
from logdiff.formatting import format_count
from logdiff.learning import Baseline
from logdiff.progress import SILENT, Progress
from logdiff.settings import Settings
from logdiff.stages.runs.observed_buckets import MemoryBuckets, ObservedBuckets
from logdiff.stages.runs.run_output import RunKey, RunOutput, RunStatistics, build_bucket_rows
from logdiff.store import Table
from logdiff.store.tables import runs
from logdiff.store.tables.rules import RULE_CHECKS
from logdiff.traces import Traces
from logdiff.triage.verdict import RunCounts, find_inconclusive_reason

logger = logging.getLogger(__name__)

# An event that no test logs is a gap however few the tests are, unless it may be a garbled line.
_MIN_UNTESTED_TRACES = 3


@dataclass(frozen=True, eq=False, kw_only=True)
class RunReference:
    """What a run holds its observed traces against."""

    traces: Traces  # Whatever their completeness. The model is learned from the complete ones.
    specification: Specification
    settings: Settings
    mined_rules: Sequence[str] = ()
    is_coverage: bool = False  # The reference is tests, so only untested behaviour is a finding.

    @classmethod
    def build(
        cls,
        traces: Traces | None,
        specification: Specification,
        settings: Settings,
        mined_rules: Sequence[str] = (),
        *,
        is_coverage: bool = False,
    ) -> RunReference:
        """`traces` is None where only the model is at hand, which keeps no attribute but one."""
        stratify_by = settings.findings.stratify_by
        if is_coverage:
            # A rule that live traffic violates is no gap in the tests.
            stratify_by, settings = (), _override(settings, "rules", require=())
        elif traces is None:
            has_merchants = specification.merchants is not None
            stratify_by = ("merchant",) if has_merchants and "merchant" in stratify_by else ()
        return cls(
            traces=restore_reference(specification) if traces is None else traces,
            specification=specification,
            settings=_override(settings, "findings", stratify_by=stratify_by),
            mined_rules=mined_rules,
            is_coverage=is_coverage,
        )

    def build_space(self, observed_counts: EventCounts) -> FeatureSpace:
        settings = self.settings
        if self.is_coverage:
            is_untested = ~pl.col("name").is_in(self.traces.variants.names)
            untested = observed_counts.events.filter(
                is_untested, pl.col("traces") >= _MIN_UNTESTED_TRACES
            )
            critical = (*settings.findings.critical, *untested["name"])
            settings = _override(settings, "findings", critical=critical)
        return prepare_space(
            self.traces, self.specification, observed_counts, settings, self.mined_rules
        )


def evaluate_run(
    key: RunKey,
    reference: RunReference,
    observed: Traces | ObservedBuckets,
    baseline: Baseline,
    *,
    run_count: int = 1,
    untraced: UntracedEvents | None = None,
    notes: Sequence[str] = (),
    progress: Progress = SILENT,
) -> RunOutput:
    """Compare `observed` with `reference`, whose model and folds are `baseline`.

    `run_count` is the number of runs that share `findings.alpha`.
    """
    started, specification, settings = time.monotonic(), reference.specification, reference.settings
    if isinstance(observed, Traces):
        observed = MemoryBuckets([observed], specification, settings, progress)
    parts, trace_count = [], 0
    for bucket in observed.load_aligned():
        parts.append(build_bucket_rows(bucket))
        trace_count += len(bucket.traces)
    rows = {table: pl.concat(part[table] for part in parts) for table in parts[0]}
    with progress.step("Finding what changed"):
        space = reference.build_space(observed.count_events())
        result = DetectionResult()
        if space.observed_counts.trace_count:
            result = ChangeDetector(
                reference=extract_reference(space, reference.traces, baseline, settings),
                load_observed=partial(observed.load_features, space),
                specification=specification,
                settings=settings,
                run_count=run_count,
                is_structure_only=reference.is_coverage,
                untraced=untraced,
            ).detect(observed.count_features(space))
    statistics = _compute_statistics(reference, space, rows, trace_count, result, notes)
    logger.info(
        "%s: %d of %d findings raised in %d traces, in %.1f s.",
        *(key.run_id, statistics.raised_findings, len(result.findings), trace_count),
        time.monotonic() - started,
    )
    rows |= _build_finding_rows(result)
    run_id = pl.lit(key.run_id).alias("run_id")
    return RunOutput(
        key,
        statistics,
        {
            t: frame.with_columns(run_id) if "run_id" in t.schema else frame
            for t, frame in rows.items()
        },
    )


def build_unknown_run(
    key: RunKey,
    reference: Traces | None,
    observed: Traces | None,
    *,
    reason: str | None = None,
    notes: Sequence[str] = (),
) -> RunOutput:
    """Return a run in which one side has no complete traces, or that has another `reason`."""
    trace_count = 0 if observed is None else len(observed)
    complete_count = 0 if observed is None else len(observed.complete())
    counts = RunCounts(
        reference_traces=0 if reference is None else len(reference.complete()),
        observed_traces=complete_count,
        unfinished_traces=trace_count - complete_count,
    )
    statistics = RunStatistics(
        reference_traces=counts.reference_traces,
        observed_traces=complete_count,
        unfinished_traces=counts.unfinished_traces,
        excluded_traces=trace_count,
        inconclusive_reason=reason or find_inconclusive_reason(counts, 1),
        notes=list(notes),
    )
    return RunOutput(key, statistics)


def _override(settings: Settings, section: str, **values: object) -> Settings:
    return settings.model_copy(
        update={section: getattr(settings, section).model_copy(update=values)}
    )


def _compute_statistics(
    reference: RunReference,
    space: FeatureSpace,
    rows: dict[Table, pl.DataFrame],
    trace_count: int,
    result: DetectionResult,
    notes: Sequence[str],
) -> RunStatistics:
    specification, alignments = reference.specification, rows[runs.VARIANT_ALIGNMENTS]
    reference_count = len(reference.traces.complete()) or int(
        specification.automaton.final_counts.sum()
    )
    counts = RunCounts(
        reference_traces=None if specification.hand_written else reference_count,
        observed_traces=rows[runs.RUN_TRACES].height,
        unaligned_traces=int(alignments.filter(pl.col("cost").is_null())["traces"].sum()),
        unfinished_traces=trace_count - rows[runs.RUN_TRACES].height,
        cut_traces=result.cut_traces,
        unexplained_traces=result.unexplained_traces,
        untraced_rates=result.untraced_rates,
    )
    notes = list(notes)
    if counts.unfinished_traces:
        notes.append(
            f"Left out as unfinished or damaged: {format_count(counts.unfinished_traces, 'trace')}."
        )
    if counts.cut_traces:
        notes.append(
            f"The edge of the input may have cut {format_count(counts.cut_traces, 'trace')}; "
            "a missing start or end there is no finding."
        )
    if counts.unaligned_traces:
        notes.append(
            f"Alignment was given up for {format_count(counts.unaligned_traces, 'trace')}; "
            "`alignments` lists them with search = 'given_up'."
        )
    raised_count = sum(finding.raised for finding in result.findings)
    # A run that raised something had enough traces to fail.
    min_traces = 1 if raised_count else reference.settings.findings.min_traces
    return RunStatistics(
        reference_traces=counts.reference_traces,
        observed_traces=counts.observed_traces,
        unfinished_traces=counts.unfinished_traces,
        unaligned_traces=counts.unaligned_traces,
        excluded_traces=trace_count - space.observed_counts.trace_count,
        inconclusive_reason=find_inconclusive_reason(counts, min_traces),
        notes=[
            *notes,
            *result.notes,
            *reference.settings.align.describe_unused_costs(set(space.names)),
        ],
        raised_findings=raised_count,
        deviating_traces=int(alignments.filter(pl.col("cost") > 0)["traces"].sum()),
        false_alarm_rate=specification.false_alarm_rate,
        min_detectable_rate=result.min_detectable_rate,
        model_states=specification.automaton.states,
    )


def _build_finding_rows(result: DetectionResult) -> dict[Table, pl.DataFrame]:
    findings = [
        vars(finding) | {"kind": finding.kind.value, "status": finding.initial_status}
        for finding in result.findings
    ]
    rows = {
        runs.FINDINGS: pl.DataFrame(findings, schema=runs.FINDINGS.schema),
        runs.FINDING_TRACES: result.finding_traces,
    }
    if result.rule_checks:
        rows[RULE_CHECKS] = pl.DataFrame(map(asdict, result.rule_checks), schema=RULE_CHECKS.schema)
    return rows
