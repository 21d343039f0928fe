"""A run in a few lines of plain text: the verdict first, then what was raised."""

from collections.abc import Sequence

from logdiff.formatting import format_count, format_percent, quote_name
from logdiff.report.summary import FindingSummary, RunSummary
from logdiff.store.records import FindingRecord, RunRecord

_MAX_LISTED_FINDINGS = 10
_MAX_LISTED_EVENTS = 3


def format_run_summary(summary: RunSummary) -> str:
    run = summary.record
    raised = [finding for finding in summary.findings if finding.record.raised]
    others = [finding.record for finding in summary.findings if not finding.record.raised]
    lines = [f"{run.verdict.upper()}: {run.reason}"]
    for finding in raised[:_MAX_LISTED_FINDINGS]:
        lines += ["", *_format_finding(finding, run)]
    if len(raised) > _MAX_LISTED_FINDINGS:
        lines += ["", f"and {len(raised) - _MAX_LISTED_FINDINGS:,} more in the report."]
    if not raised:
        lines += _list_new_events(others)
    return "\n".join([*lines, "", *_describe_comparison(run, others), *run.notes])


def _list_new_events(findings: Sequence[FindingRecord]) -> list[str]:
    """List never-seen events that were not raised: whoever reads a pass needs to know of them."""
    lines = [
        f"  {quote_name(finding.new_events[0])} "
        + (
            f"in {format_count(finding.traces, 'trace')}"
            if finding.traces
            else "without a trace id"
        )
        for finding in findings
        if finding.status == "chance" and finding.new_events
    ]
    heading = "Never in the reference, but too rare to be significant:"
    return ["", heading, *lines[:_MAX_LISTED_EVENTS]] if lines else []


def _format_finding(summary: FindingSummary, run: RunRecord) -> list[str]:
    finding = summary.record
    reference = f"; reference {summary.reference_rate}" if run.reference_traces else ""
    details = [f"{format_count(finding.traces, 'trace')} ({summary.rate}{reference})"]
    if finding.severity not in (None, "info"):
        details.append(f"severity {finding.severity}")
    if finding.service:
        details.append(f"service {finding.service}")
    for entry in finding.concentration[:1]:
        details.append(f"{format_percent(entry.share)} with {entry.attribute} {entry.value}")
    if finding.status != "new":
        details.append(finding.status)
    if summary.example:
        details.append(f"e.g. {summary.example}")
    heading = f"{finding.rank:>2}. [{finding.kind} {finding.finding_id}] {finding.summary}"
    return [heading, f"    {', '.join(details)}"]


def _describe_comparison(run: RunRecord, unraised: Sequence[FindingRecord]) -> list[str]:
    reference = f"Reference: {run.reference}"
    if run.reference_traces is not None:
        reference += f", {format_count(run.reference_traces, 'trace')}"
    if run.false_alarm_rate is not None:
        reference += f", {format_percent(run.false_alarm_rate)} deviating when held out"
    observed = f"Observed:  {run.observed}, {format_count(run.observed_traces, 'trace')}"
    if run.observed_traces and run.deviating_traces is not None:
        rate = format_percent(run.deviating_traces / run.observed_traces)
        observed += f", {run.deviating_traces:,} deviating ({rate})"
    lines = [reference, observed]
    for status, noun, cause in (
        ("chance", "difference", "below significance"),
        ("ignored", "finding", "of an ignored kind"),
    ):
        if count := sum(finding.status == status for finding in unraised):
            lines.append(f"Not raised: {format_count(count, noun)} {cause}.")
    if run.verdict == "pass" and run.min_detectable_rate is not None:
        count = round(run.min_detectable_rate * run.observed_traces)
        lines.append(
            f"A new step would have been raised from {format_percent(run.min_detectable_rate)} "
            f"of the traces ({count:,})."
        )
    return lines
