"""Public logs with a known fault or change."""

from collections import Counter
from pathlib import Path

import polars as pl

from benchmarks.accuracy.detectors import Detection, detect, learn_reference, read_source
from benchmarks.measure import report_result
from logdiff.findings.untraced_errors import UntracedEvents
from logdiff.parsing import read_traces
from logdiff.settings import load_settings

# Round 1 follows a service start, and these lines would give it away.
_START_UP_LINES = [r"(?i)privsep", r"(?i)bandwidth usage", r"(?i)token cache|caching tokens"]


def measure_drift(data: Path, seed: int) -> None:
    """Count the findings for each change pattern, and for the same process on both sides.

    Many Ceravolo logs also reverse the parallel activities D and F, which is not counted.
    """
    counts, labels = Counter[str](), pl.read_csv(data / "drift/labels.tsv", separator="\t")
    for log, pattern in labels.select("log", "pattern").iter_rows():
        before, after, stable = (
            read_source(data / "drift" / log / f"{part}.parquet")
            for part in ("before", "after", "stable")
        )
        baseline = learn_reference(before)
        unchanged, changed = detect(before, stable, baseline), detect(before, after, baseline)
        counts.update(
            stable=1, false=unchanged.verdict == "fail", false_fisher=bool(unchanged.fisher_pairs)
        )
        is_reversal = (pl.col("kind") == "moved") & (
            pl.col("events").list.sort().list.join("") == "DF"
        )
        summaries = changed.raised.filter(~is_reversal)["summary"]
        is_triple = pattern.isupper()
        if pattern in ("cd", "pl"):  # These change no order of events.
            counts.update(stable=1, false=len(summaries) > 0)
        elif is_triple:
            counts.update(triple=1, triple_found=1 <= changed.raised.height <= 3)
            counts["triple_max"] = max(counts["triple_max"], changed.raised.height)
        else:
            counts.update(
                single=1, once=len(summaries) == 1, fisher_once=len(changed.fisher_pairs) == 1
            )
        if unchanged.verdict == "fail" or (
            changed.raised.height > 3
            if is_triple
            else len(summaries) != (pattern not in ("cd", "pl"))
        ):
            report_result(f"  {log}", [*unchanged.raised["summary"], *summaries])
    report_result(
        "single change patterns with exactly one finding",
        f"{counts['once']} of {counts['single']}; Fisher {counts['fisher_once']}",
        "95%",
    )
    report_result(
        "three edits at once with one to three findings",
        f"{counts['triple_found']} of {counts['triple']}, at most {counts['triple_max']}",
        "all",
    )
    report_result(
        "unchanged drift logs that fail",
        f"{counts['false']} of {counts['stable']}; Fisher {counts['false_fisher']}",
        "none",
    )


def measure_openstack(data: Path, seed: int) -> None:
    """Compare each run with 20 pooled fault-free runs."""
    directory = data / "openstack-runs"
    labels = pl.read_csv(directory / "labels.tsv", separator="\t", quote_char=None)
    failed = set(labels.filter(ROUND_1="FAILURE")["TEST"])
    runs = sorted([*(directory / "round_1").iterdir(), *(directory / "round_2").iterdir()])
    settings = load_settings(
        None, {"input.trace_pattern": r"req-[0-9a-f-]{36}", "naming.ignore": _START_UP_LINES}
    )
    reference, *readings = read_traces([directory / "reference", *runs], settings)
    baseline, counts = learn_reference(reference.traces), Counter[tuple[str, str]]()
    for run, reading in zip(runs, readings, strict=True):
        group = "without a fault"
        if run.parent.name == "round_1":
            group = "that failed" if run.name in failed else "with a fault and no failure"
        untraced = UntracedEvents(reference.untraced_events, reading.untraced_events)
        detection = detect(reference.traces, reading.traces, baseline, untraced)
        counts[group, "runs"] += 1
        counts[group, "logdiff"] += detection.verdict == "fail"
        counts[group, "findings"] += detection.raised.height
        counts[group, "fisher"] += bool(detection.fisher_pairs)
        if (group == "that failed") != (detection.verdict == "fail"):
            report_result(
                f"  {run.parent.name}/{run.name}, {group}",
                [detection.verdict, *detection.raised["summary"].head(1)],
            )
    for group, target in (
        ("that failed", "85%"),
        ("without a fault", "5%"),
        ("with a fault and no failure", ""),
    ):
        figure = (
            f"{counts[group, 'logdiff']} of {counts[group, 'runs']}, with "
            f"{counts[group, 'findings']} findings; Fisher {counts[group, 'fisher']}"
        )
        report_result(f"OpenStack runs {group}: verdict fail", figure, target)


def measure_microservices(data: Path, seed: int) -> None:
    """Check the service of the first finding, raised or not, in each window after a fault."""
    directory = data / "microservices"
    labels = pl.read_csv(directory / "labels.tsv", separator="\t", infer_schema=False)
    windows = [directory / "faults" / window for window in labels["window"]]
    reference, *readings = read_traces([directory / "reference", *windows], load_settings(None, {}))
    baseline, counts = learn_reference(reference.traces), Counter[str]()
    for label, reading in zip(labels.iter_rows(named=True), readings, strict=True):
        detection: Detection = detect(reference.traces, reading.traces, baseline)
        first = detection.findings.head(1)
        is_right = first["service"].to_list() == [label["service"]]
        counts.update(
            right=is_right,
            raised=is_right and first["raised"].all(),
            fisher=bool(detection.fisher_pairs),
        )
        if not is_right:
            report_result(
                f"  {label['window']} {label['service']} {label['fault_type']}",
                first.select("raised", "service", "summary").rows(),
            )
    figure = (
        f"{counts['right']} of {labels.height}, {counts['raised']} "
        f"of them raised; Fisher raises a pair in {counts['fisher']}"
    )
    report_result("TrainTicket: the first finding names the faulty service", figure, "23")


def measure_anomalies(data: Path, seed: int) -> None:
    """Score the traces of raw HDFS's findings, and give the verdict on the Kalaki sequences."""
    paths = (data / "hdfs" / f"{side}.log.gz" for side in ("reference", "observed"))
    settings = load_settings(None, {"input.trace_pattern": r"blk_-?\d+"})
    detection = detect(*(reading.traces for reading in read_traces(list(paths), settings)))
    anomalies = set((data / "hdfs/observed_anomalies.txt").read_text().split())
    flagged = set(detection.finding_traces.join(detection.raised, "finding_id")["trace_id"])
    hit_count = len(flagged & anomalies)
    figure = f"precision {hit_count / len(flagged):.3f}, recall {hit_count / len(anomalies):.3f}"
    report_result(f"raw HDFS: traces of the {detection.raised.height} raised findings", figure)
    train, normal, abnormal = (
        data / "kalaki" / f"{name}.txt.gz" for name in ("train", "normal", "abnormal")
    )
    for label, source in (("normal with abnormal", [normal, abnormal]), ("normal", normal)):
        detection = detect(read_source(train, format="lines"), read_source(source, format="lines"))
        report_result(
            f"Kalaki: {label}, against train",
            f"{detection.verdict}; Fisher raises {len(detection.fisher_pairs)} pairs",
        )
