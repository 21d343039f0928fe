"""Sends each finding once to each configured alert URL."""

import json
import logging
from collections.abc import Mapping

import polars as pl

from logdiff.alerts.delivery import AlertError, deliver_alert
from logdiff.alerts.message import AlertItem, format_alert_body, format_alert_title
from logdiff.hashing import compute_digest
from logdiff.report.summary import FindingSummary
from logdiff.settings import Settings
from logdiff.stages.report import get_report_file
from logdiff.store import Store
from logdiff.store.records import FindingRecord
from logdiff.store.tables.finding_state import MEMORY
from logdiff.store.tables.runs import FINDINGS, RUNS

logger = logging.getLogger(__name__)

# For the key of each open finding, the id of the batch in which it was sent to one URL.
DeliveryLog = dict[str, str]


def send_alerts(store: Store, batch_id: str, settings: Settings) -> int:
    """Send the findings of `batch_id` that are due, one message per URL; return the message count.

    The caller skips reruns and backfills. Their findings, and those whose delivery failed, are
    sent with the next batch that raises them.
    """
    if not settings.alerts.urls:
        return 0
    runs = store.scan(RUNS, [batch_id]).collect()
    # Without a verdict, it is not known which findings are still open.
    if runs.filter(pl.col("verdict") != "unknown").is_empty():
        logger.info("No alert is sent for %s, because every verdict is unknown.", batch_id)
        return 0
    workflow, sent_count = runs["workflow"][0], 0
    errors: dict[int, AlertError] = {}
    raised, open_keys = _read_findings(store, runs, workflow)
    report_url = (
        f"{(settings.alerts.report_url or store.root).rstrip('/')}/{get_report_file(batch_id)}"
    )
    with store.lock("alerts"):
        for number, url in enumerate(settings.alerts.urls, 1):
            log_file = f"alerts/{workflow}-{number}.json"
            delivered = _parse_delivery_log(store.read_file(log_file), open_keys, raised)
            due = {
                key: item
                for key, item in raised.items()
                if _is_due(item.finding.record, delivered.get(key), batch_id)
            }
            try:
                if items := list(due.values()):
                    title = format_alert_title(batch_id, items)
                    deliver_alert(url, title, format_alert_body(items, report_url))
                    logger.info("Sent %d findings to entry %d of alerts.urls.", len(items), number)
                    sent_count += 1
                delivered |= dict.fromkeys(due, batch_id)
            except AlertError as error:
                delivered = {key: batch for key, batch in delivered.items() if key not in due}
                errors[number] = error
            store.write_file(log_file, json.dumps(delivered).encode())
    if errors:
        causes = "; ".join(f"entry {n} of alerts.urls {error}" for n, error in errors.items())
        raise AlertError(
            f"{batch_id} is published, but {causes}. The next run will try again.",
            retryable=any(error.retryable for error in errors.values()),
        )
    return sent_count


def _read_findings(
    store: Store, runs: pl.DataFrame, workflow: str
) -> tuple[dict[str, AlertItem], set[str]]:
    """Return by key the raised, unaccepted findings of `runs`, and the keys of all open ones."""
    publication = [runs["publication"][0]]
    findings = store.scan(FINDINGS, publication).filter("raised", pl.col("status") != "accepted")
    rows = findings.collect().join(runs.select("run_id", "subject"), on="run_id")
    raised: dict[str, AlertItem] = {}
    for row in rows.sort("traces", "run_id", "rank", descending=[True, False, False]).to_dicts():
        item = AlertItem(row["subject"], FindingSummary(FindingRecord.from_row(row)))
        raised.setdefault(_compute_key(workflow, item.subject, row["finding_id"]), item)
    states = store.scan(MEMORY, publication).filter(state="open").select("subject", "finding_id")
    return raised, raised.keys() | {_compute_key(workflow, *row) for row in states.collect().rows()}


def _parse_delivery_log(
    content: bytes | None, open_keys: set[str], raised: Mapping[str, AlertItem]
) -> DeliveryLog:
    if content is None:
        # A newly configured URL is not sent the backlog.
        new_keys = {key for key, item in raised.items() if item.finding.record.status != "ongoing"}
        return dict.fromkeys(sorted(open_keys - new_keys), "earlier")
    return {key: batch_id for key, batch_id in json.loads(content).items() if key in open_keys}


def _is_due(finding: FindingRecord, delivered_batch_id: str | None, batch_id: str) -> bool:
    return delivered_batch_id is None or (
        finding.status != "ongoing" and delivered_batch_id != batch_id
    )


def _compute_key(workflow: str, subject: str | None, finding_id: str) -> str:
    """Return a hash, so that the log names no merchant. A coverage gap has one for all releases."""
    return compute_digest(repr((None if workflow == "coverage" else subject, finding_id)), 8)
