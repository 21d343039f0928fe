"""The text of an alert. Chat services act on mentions and markup, so log text is escaped."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from logdiff.formatting import format_count
from logdiff.report.summary import FindingSummary

_MAX_LISTED_FINDINGS = 10
_MAX_TEXT_LENGTH = 300
_MARKUP_HOMOGLYPHS = str.maketrans("<>@[]`", "\u2039\u203a\uff20\uff3b\uff3d\u02cb")


class AlertItem(NamedTuple):
    subject: str | None  # The release or merchant of the finding's run.
    finding: FindingSummary


def format_alert_title(batch_id: str, items: Sequence[AlertItem]) -> str:
    return f"logdiff: {format_count(len(items), 'finding')} in {batch_id}"


def format_alert_body(items: Sequence[AlertItem], report_url: str) -> str:
    lines = [_format_item(*item) for item in items[:_MAX_LISTED_FINDINGS]]
    if len(items) > _MAX_LISTED_FINDINGS:
        lines.append(f"and {len(items) - _MAX_LISTED_FINDINGS:,} more.")
    return "\n".join([*lines, f"Report: {report_url}"])


def _format_item(subject: str | None, finding: FindingSummary) -> str:
    record = finding.record
    scope = "" if subject is None else f" in {_escape_markup(subject)}"
    return (
        f"{record.status.capitalize()}{scope}: {_escape_markup(finding.labelled_sentence)} "
        f"({format_count(record.traces, 'trace')}, {finding.rate}; {record.finding_id})"
    )


def _escape_markup(text: str) -> str:
    single_line = re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", text[:_MAX_TEXT_LENGTH])
    return single_line.translate(_MARKUP_HOMOGLYPHS)
