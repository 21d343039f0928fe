"""A batch in each of the formats that `logdiff report` writes."""

import logging

from logdiff.report.batch import PublishedBatch
from logdiff.report.junit import JUnitCase, JUnitSuite, Outcome, render_junit
from logdiff.report.limits import MAX_PAGE_BYTES, PageLimits
from logdiff.report.page import render_template
from logdiff.report.page_data import read_page_data
from logdiff.report.summary import BatchSummary, FindingSummary, RunSummary

logger = logging.getLogger(__name__)


def render_page(batch: PublishedBatch, summary: BatchSummary) -> str:
    limits = PageLimits()
    while True:
        page = render_template(
            "report.html", summary=summary, content=read_page_data(batch, limits)
        )
        if len(page.encode()) <= MAX_PAGE_BYTES or limits == limits.scale_down():
            return page
        logger.info(
            "The page of %s exceeds %d bytes; halving its limits.", batch.id, MAX_PAGE_BYTES
        )
        limits = limits.scale_down()


def render_junit_results(summary: BatchSummary) -> str:
    """Render `summary` as JUnit XML: per run, a case for its verdict and one per raised finding."""
    suites = (
        JUnitSuite(run.name, [_build_verdict_case(run), *map(_build_finding_case, run.findings)])
        for run in summary.runs
    )
    return render_junit(f"logdiff: {summary.title}", suites)


def _build_verdict_case(run: RunSummary) -> JUnitCase:
    details = "\n".join([run.comparison, *run.notes, f"Run: {run.record.run_id}"])
    if run.verdict == "pass":
        return JUnitCase("verdict", details=details)
    # CI shows a skipped case as green, which `unknown` must not be.
    return JUnitCase(
        "verdict", "failure" if run.verdict == "fail" else "error", run.reason, details
    )


def _build_finding_case(finding: FindingSummary) -> JUnitCase:
    details = (
        f"Traces: {finding.record.traces:,} ({finding.rate}; reference {finding.reference_rate})\n"
        f"Status: {finding.record.status}\nExample: {finding.example or 'none'}"
    )
    outcome: Outcome = "skipped" if finding.record.status == "accepted" else "failure"
    return JUnitCase(
        f"{finding.record.kind} {finding.record.finding_id}",
        outcome,
        finding.labelled_sentence,
        details,
    )
