"""A summary as GitHub-flavoured Markdown, short enough for a pull request comment."""

import re
from collections.abc import Iterator

from logdiff.formatting import format_count
from logdiff.report.summary import BatchSummary, FindingSummary, RunSummary

_MAX_RUNS = 10
_MAX_FINDINGS = 20
_VERDICT_ICONS = {"pass": "✅", "fail": "❌", "unknown": "❔"}

_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$]")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
# Forges turn addresses, @names and #numbers into links even when escaped, but not inside code.
_AUTOLINK = re.compile(r"(\S*(?:://|www\.|@\w|#\d)\S*)")


def render_markdown(summary: BatchSummary) -> str:
    blocks = [f"## {_VERDICT_ICONS[summary.verdict]} {summary.title}: {summary.verdict}"]
    if len(summary.runs) > 1:
        blocks.append(f"{summary.verdict_counts}.")
    for run in summary.runs[:_MAX_RUNS]:
        if len(summary.runs) > 1:
            blocks.append(
                f"### {_VERDICT_ICONS[run.verdict]} {_escape_text(run.name)}: {run.verdict}"
            )
        blocks += _render_run(run)
    if (omitted_count := len(summary.runs) - _MAX_RUNS) > 0:
        blocks.append(f"The report has {format_count(omitted_count, 'more run')}.")
    return "\n\n".join(blocks) + "\n"


def _render_run(run: RunSummary) -> Iterator[str]:
    yield f"**Why:** {_escape_text(run.reason)}"
    yield f"**Compared:** {_escape_text(run.comparison)}"
    if findings := run.findings[:_MAX_FINDINGS]:
        header = "| Finding | Traces | Rate | Reference | Status | Id |\n|---|--:|--:|--:|---|---|"
        yield "\n".join([header, *map(_render_row, findings)])
    if (omitted_count := run.record.raised_findings - len(findings)) > 0:
        yield f"The report has {format_count(omitted_count, 'more raised finding')}."
    yield from (f"**Note:** {_escape_text(note)}" for note in run.notes)


def _render_row(finding: FindingSummary) -> str:
    cells = [
        *(
            finding.labelled_sentence,
            f"{finding.record.traces:,}",
            finding.rate,
            finding.reference_rate,
        ),
        *(finding.record.status, finding.record.finding_id),
    ]
    return f"| {' | '.join(map(_escape_text, cells))} |"


def _escape_text(text: str) -> str:
    pieces = _AUTOLINK.split(_CONTROL.sub(" ", text))
    return "".join(
        _quote_code(piece) if index % 2 else _MARKUP.sub(r"\\\g<0>", piece)
        for index, piece in enumerate(pieces)
    )


def _quote_code(word: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", word)), default=0) + 1)
    cell_safe = word.replace("|", r"\|")
    return f"{fence} {cell_safe} {fence}"
