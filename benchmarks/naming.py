"""Event naming: grouping accuracy on Loghub and TrainTicket.

python -m benchmarks.naming
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import polars as pl

import logdiff
from benchmarks.measure import get_path_from_environment, report_result
from logdiff.parsing.templates import default_masks
from logdiff.parsing.templates.masking import WORD_WITH_DIGIT

type Rule = tuple[str, str]


@dataclass(frozen=True)
class LabelledLog:
    system: str
    contents: pl.Series
    templates: pl.Series  # The true template of each line.
    raw_path: Path | None = None


def load_loghub(directory: Path, split_requests: bool = True) -> list[LabelledLog]:
    """Load each system. Loghub's templates mask routes and statuses; `split_requests` adds them."""
    content = pl.col("Content")
    route = content.str.extract(r'"[A-Z]+ (/[^\s?]*)').str.replace_all(r"[\w-]*\d[\w-]*", "*")
    status = content.str.extract(r'" status: (\d+)')
    template = pl.concat_str("EventTemplate", *(route, status) * split_requests, ignore_nulls=True)
    logs = []
    for path in sorted(directory.glob("*_structured_corrected.csv*")):
        columns = pl.read_csv(path, infer_schema=False).select(content, template)
        raw_path = path.with_name(path.name.replace("_structured_corrected.csv", ""))
        logs.append(LabelledLog(path.name.partition("_")[0], *columns, raw_path))
    return logs


def load_train_ticket(path: Path) -> LabelledLog:
    """Load the fault-free logs, labelled by the class and line number of the logging call."""
    line = pl.col("message").str.json_path_match("$.log")
    groups = line.str.extract_groups(r"(\S+)#(\d+) TraceID: \S* SpanID: \S* (.*)").struct.unnest()
    rows = pl.read_parquet(path).select(groups).drop_nulls()
    return LabelledLog("TrainTicket", rows["1"] + " " + rows["3"], rows["1"] + "#" + rows["2"])


def score_names(log: LabelledLog, is_raw: bool = False) -> tuple[float, float]:
    """Return the grouping accuracy, and the fraction of lines in events that mix templates."""
    if is_raw:
        traces = logdiff.read_traces(log.raw_path, start=r"\S").to_polars()
        names = traces.unique("line").sort("line")["events"].list.first()
    else:
        rows = pl.DataFrame({"trace_id": "t1", "message": log.contents})
        names = logdiff.read_traces(rows).to_polars()["events"][0]
    is_mixed = pl.col("template").n_unique().over("name") > 1
    is_split = pl.col("name").n_unique().over("template") > 1
    lines = pl.DataFrame({"name": names, "template": log.templates})
    if is_raw:
        # The reader replaces syslog's "message repeated" line with copies of that message.
        lines = lines.filter(~log.contents.str.starts_with("message repeated"))
    return lines.select(accuracy=(~is_mixed & ~is_split).mean(), mixed=is_mixed.mean()).row(0)


def find_matching_rules(log: LabelledLog) -> set[Rule]:
    """Return the default masks that change a raw line of `log`."""
    lines = pl.read_csv(log.raw_path, has_header=False, separator="\n", quote_char=None).to_series()
    # The preamble starts after the timestamp, of which only placeholders are left.
    texts = lines.str.replace_all(WORD_WITH_DIGIT, "\x00").unique()
    matching = set()
    for rule in (*default_masks.PREAMBLE_RULES, *default_masks.RULES):
        previous, texts = texts, texts.str.replace_all(*rule)
        if not texts.equals(previous):
            matching.add(rule)
    return matching


@contextmanager
def restrict_masks(rules: set[Rule]) -> Iterator[None]:
    """Disable every default mask that is not in `rules`."""
    with patch.multiple(
        default_masks,
        PREAMBLE_RULES=[rule for rule in default_masks.PREAMBLE_RULES if rule in rules],
        RULES=[rule for rule in default_masks.RULES if rule in rules],
    ):
        yield


def score_left_out(logs: list[LabelledLog]) -> list[tuple[float, ...]]:
    """Score each of `logs` with only the masks that one of the others uses."""
    matching = {log.system: find_matching_rules(log) for log in logs}
    # These keep routes, which is required whatever the data.
    required = {rule for rule in default_masks.RULES if default_masks.ROUTE_MARKER in rule[1]}
    scores = []
    for log in logs:
        others = (rules for system, rules in matching.items() if system != log.system)
        with restrict_masks(required.union(*others)):
            scores.append(score_names(log) + score_names(log, is_raw=True))
    return scores


def report_scores(title: str, logs: list[LabelledLog], scores: list[tuple[float, ...]]) -> None:
    means = pl.DataFrame(scores, orient="row").mean().row(0)
    for label, row in (
        *zip((f"  {log.system}" for log in logs), scores, strict=True),
        (title, means),
    ):
        report_result(label, "contents {:.3f}, {:.1%} mixed; raw {:.3f}, {:.1%} mixed".format(*row))


def main() -> None:
    if not (data := get_path_from_environment("LOGDIFF_DATA")):
        return
    for title, split_requests in (("Loghub, its own labels", False), ("Loghub", True)):
        logs = load_loghub(data / "loghub", split_requests)
        scores = [score_names(log) + score_names(log, is_raw=True) for log in logs]
        report_scores(title, logs, scores)
    report_scores("Loghub, each system left out", logs, score_left_out(logs))
    scores = score_names(load_train_ticket(data / "microservices/reference/logs.parquet"))
    report_result("TrainTicket", "{:.3f}, {:.1%} mixed".format(*scores))


if __name__ == "__main__":
    main()
