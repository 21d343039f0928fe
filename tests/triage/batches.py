"""Batches with given findings, published as a workflow's would be."""

import polars as pl

from logdiff.stages.publish import publish_frames
from logdiff.store.tables.runs import FINDINGS, RUNS
from tests.stages.runs.store_builders import get_day, query_rows


def build_finding(finding_id, rate=0.1, raised=True, **columns):
    lists = {key: [] for key, dtype in FINDINGS.schema.items() if isinstance(dtype, pl.List)}
    return lists | {
        "finding_id": finding_id,
        "kind": "added",
        "summary": f"“{finding_id}” is added.",
        "rate": rate,
        "rate_low": 0.8 * rate,
        "rate_high": 1.2 * rate,
        "reference_rate": 0.0,
        "p_value": 0.001,
        "raised": raised,
        **columns,
    }


def build_frames(offset, *findings, workflow="releases", subject="2.0", traces=1000):
    """Build a batch of one run. A string in `findings` is the id of a raised finding."""
    findings = [build_finding(each) if isinstance(each, str) else each for each in findings]
    run_id, raised = f"{workflow}-{get_day(offset)}-run", sum(each["raised"] for each in findings)
    verdict = "fail" if raised else "pass" if traces else "unknown"
    run = {"run_id": run_id, "workflow": workflow, "day": get_day(offset), "subject": subject}
    run |= {"batch_id": f"{workflow}-{get_day(offset)}"}
    run |= {"verdict": verdict, "reason": "", "raised_findings": raised, "notes": []}
    run |= {"reference": "before", "observed": "after", "reference_traces": 1000}
    run |= {"observed_traces": traces, "unaligned_traces": 0, "unfinished_traces": 0}
    findings = [
        each | {"run_id": run_id, "rank": rank, "traces": round(each["rate"] * traces)}
        for rank, each in enumerate(findings, 1)
    ]
    return {
        RUNS: pl.DataFrame([run], schema=RUNS.schema),
        FINDINGS: pl.DataFrame(findings, schema=FINDINGS.schema),
    }


def publish_batch(store, offset, *findings, settings=None, workflow="releases", **run):
    batch_id = f"{workflow}-{get_day(offset)}"
    publish_frames(
        store, batch_id, build_frames(offset, *findings, workflow=workflow, **run), settings
    )
    return batch_id


def get_statuses(store, finding_id):
    query = f"SELECT status FROM findings WHERE finding_id = '{finding_id}' ORDER BY run_id"
    return [status for (status,) in query_rows(store, query)]


def get_verdicts(store):
    return [verdict for (verdict,) in query_rows(store, "SELECT verdict FROM runs ORDER BY run_id")]
