"""A change that a release introduced is one finding, not one more for each merchant that got it."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

import polars as pl

from logdiff.settings import Settings
from logdiff.settings.findings import Kind
from logdiff.stages.runs.plan import Plan
from logdiff.stages.runs.run_output import RunOutput
from logdiff.store import Store
from logdiff.store.records import FindingRecord
from logdiff.store.tables.runs import FINDINGS, RUNS
from logdiff.traces import Traces
from logdiff.workflows.periods import Workflow
from logdiff.workflows.version_order import compute_version_key


class ReleaseFinding(NamedTuple):
    release: str
    finding: FindingRecord


def list_release_findings(store: Store, plan: Plan, settings: Settings) -> list[ReleaseFinding]:
    """Return what `releases` has raised over the weeks of a merchants `plan`.

    The baselines' weeks count: a change stays in later releases, where it is not raised again.
    """
    if plan.workflow is not Workflow.MERCHANTS:
        return []
    day_count = 7 * (settings.workflows.baseline_weeks + 1)
    batches = [
        Workflow.RELEASES.get_batch_id(plan.day - timedelta(ago)) for ago in range(day_count)
    ]
    runs = store.scan(RUNS, batches).select("run_id", "publication", release="subject").collect()
    raised = store.scan(FINDINGS, set(runs["publication"])).filter("raised").collect()
    raised = raised.join(runs, on="run_id").sort("run_id", "rank")
    latest = raised.unique(["release", "finding_id"], keep="last", maintain_order=True)
    return [
        ReleaseFinding(row["release"], FindingRecord.from_row(row)) for row in latest.to_dicts()
    ]


def suppress_release_findings(
    output: RunOutput, reference: Traces, observed: Traces, reported: Sequence[ReleaseFinding]
) -> RunOutput:
    """Withdraw the findings that were `reported` for a release to which this merchant has moved."""
    statistics, findings = output.statistics, output.rows[FINDINGS]
    if not statistics.raised_findings or not reported:
        return output
    causes = [
        c for c in reported if _is_introduced_by_release(c, output.key.subject, reference, observed)
    ]
    notes = {
        finding.finding_id: (
            f"Not raised here, as it came with release {release} and is reported there "
            f"as {cause.finding_id}: {finding.summary}"
        )
        for finding in map(FindingRecord.from_row, findings.filter("raised").iter_rows(named=True))
        for release, cause in causes
        if _is_same_change(finding, cause)
    }
    is_suppressed = pl.col("finding_id").is_in(list(notes))
    findings = findings.with_columns(
        raised=pl.col("raised") & ~is_suppressed,
        status=pl.when(is_suppressed).then(pl.lit("chance")).otherwise("status"),
    ).sort("raised", "rank", descending=[True, False])
    statistics = replace(
        statistics,
        raised_findings=statistics.raised_findings - len(notes),
        notes=[*statistics.notes, *notes.values()],
    )
    output = output.add_rows(FINDINGS, findings.with_columns(rank=pl.int_range(pl.len()) + 1))
    return replace(output, statistics=statistics)


def _is_introduced_by_release(
    cause: ReleaseFinding, merchant: str | None, reference: Traces, observed: Traces
) -> bool:
    """Return whether `merchant` moved to the release, and is not itself what was found there."""
    reference_keys, observed_keys = (
        [compute_version_key(release) for release in side.table["release"].drop_nulls().unique()]
        for side in (reference, observed)
    )
    is_own = any(
        (entry.attribute, entry.value) == ("merchant", merchant) and entry.share > 0.5
        for entry in cause.finding.concentration
    )
    if is_own or not reference_keys or not observed_keys:
        return False
    return min(reference_keys) < compute_version_key(cause.release) <= max(observed_keys)


def _is_same_change(finding: FindingRecord, cause: FindingRecord) -> bool:
    """Compare events too, since one merchant's smaller model may word a change differently."""
    if finding.finding_id == cause.finding_id:
        return True
    shares_event = not set(finding.events).isdisjoint(cause.events)
    # Against a baseline that has the release in part, any change of path shows as a shift.
    if finding.kind in (Kind.SHIFTED, Kind.VANISHED) and cause.kind != Kind.SLOWER:
        return shares_event or finding.after_event == cause.after_event
    return shares_event and finding.kind == cause.kind
