"""Differences in sequences, and distances between logs, as plain text."""

from logdiff.comparison.k_sequences import KSequences, format_log_membership
from logdiff.comparison.log_distances import LogDistances
from logdiff.formatting import format_count, format_percent

_MAX_ROWS = 20
_MAX_COLUMNS = 12


def format_differences(sequences: KSequences) -> str:
    differences, total = sequences.differences(), len(sequences.events)
    description = (
        f"{format_count(total, 'sequence')} of {format_count(sequences.events.shape[1], 'event')}"
    )
    if differences.is_empty():
        return f"All {len(sequences.logs):,} logs have the same {description}."
    lines = [f"Of {description}, some log lacks {differences.height:,}."]
    for row in differences.head(_MAX_ROWS).iter_rows(named=True):
        traces = f"{format_count(row['traces'], 'trace')} ({format_percent(row['share'])})"
        log_names = format_log_membership(sequences.logs, row["logs"])
        example = row["example_trace_id"] + (f" of {row['example_log']}" * (len(row["logs"]) > 1))
        lines += ["", " → ".join(row["sequence"]), f"    {log_names}: {traces}, e.g. {example}"]
    return "\n".join(lines + _format_omitted_count(differences.height))


def format_distances(distances: LogDistances) -> str:
    ranking = distances.ranking.head(_MAX_ROWS)
    lines = []
    for row in ranking.filter("odd").iter_rows(named=True):
        rates = (
            f"{format_percent(row['share'])} of its traces, "
            f"{format_percent(row['share_elsewhere'])} elsewhere"
        )
        lines += [f"Odd one out: {row['log']}", f"    {' → '.join(row['sequence'])}: {rates}"]
    if not lines:
        has_three_logs = len(distances.logs) > 2
        lines = [
            "No log stands out."
            if has_three_logs
            else "It takes three logs to have an odd one out."
        ]
    log_indices = [distances.logs.index(log) for log in ranking["log"]]
    columns = log_indices if len(distances.logs) <= _MAX_COLUMNS else []
    width = max(map(len, ranking["log"]))
    headers = "".join(f"{number:>6}" for number in range(1, len(columns) + 1)) or "  nearest"
    lines += ["", f"{'':{width + 4}}{'traces':>10}{'distance':>10}{headers}"]
    for number, (log_index, row) in enumerate(
        zip(log_indices, ranking.iter_rows(named=True), strict=True), 1
    ):
        cells = "".join(f"{distances.matrix[log_index, other]:6.2f}" for other in columns)
        figures = f"{row['traces']:>10,}{row['distance']:>10.2f}{cells or '  ' + row['nearest']}"
        lines.append(f"{number:>2}  {row['log']:{width}}{figures}")
    return "\n".join(lines + _format_omitted_count(len(distances.logs)))


def _format_omitted_count(row_count: int) -> list[str]:
    return ["", f"and {row_count - _MAX_ROWS:,} more; --json lists all."] * (row_count > _MAX_ROWS)
