"""The learner against FlexFringe, at small and large sizes, on HDFS and on PAutomaC."""

import gzip
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.measure import (
    LOGDIFF,
    get_path_from_environment,
    measure_call,
    measure_command,
    report_result,
)
from benchmarks.pautomac import PROBLEMS, compute_excess_perplexity
from benchmarks.peers import FLEXFRINGE
from logdiff.alignment import replay_variants
from logdiff.automata import Specification
from logdiff.learning import learn_baseline, learn_specification
from logdiff.settings.learn import LearnOptions, Score
from logdiff.simulate import simulate
from logdiff.traces import Traces, Variants
from logdiff.traces.mutants import generate_mixed_mutants

TRACE_COUNT = 17_300
# The normal traces of the published test set, of which `normal_sample` is a sample.
HDFS_NORMAL_TRACES = 553_366
HDFS_TRAINING_TRACES = 4_855
# The default settings were developed on the seeds below 30.
HDFS_RESPLIT_SEEDS = range(100, 110)


class DetectionScores(NamedTuple):
    precision: float
    recall: float
    f1: float


def compute_rejection_rate(model: Specification, variants: Variants) -> float:
    return float(variants.counts[~replay_variants(model, variants)].sum() / variants.total)


def read_hdfs(data: Path, *names: str) -> Variants:
    """Read the HDFS files `names`, which hold one trace a line, as one set of variants."""
    texts = (gzip.decompress((data / f"hdfs/{name}.txt.gz").read_bytes()) for name in names)
    return Variants.from_sequences(
        line.split() for text in texts for line in text.decode().splitlines()
    )


def score_hdfs_published_split(data: Path) -> DetectionScores:
    """Score conformance to the default model on the split of Du et al. (CCS 2017)."""
    return score_hdfs(*(read_hdfs(data, name) for name in ("train", "normal_sample", "abnormal")))


def score_hdfs_resplits(data: Path, seeds: Iterable[int]) -> Iterator[DetectionScores]:
    """Yield the scores of a random split of the normal traces, of the same sizes, for each seed."""
    normal, abnormal = read_hdfs(data, "train", "normal_sample"), read_hdfs(data, "abnormal")
    for seed in seeds:
        rng = np.random.default_rng(seed)
        counts = rng.multivariate_hypergeometric(normal.counts, HDFS_TRAINING_TRACES)
        rows = np.flatnonzero(counts)
        held_out = replace(normal, counts=normal.counts - counts)
        yield score_hdfs(normal.take(rows, counts[rows]), held_out, abnormal)


def score_hdfs(training: Variants, normal: Variants, abnormal: Variants) -> DetectionScores:
    """Learn from `training`, and scale the rejected `normal` traces to the published test set."""
    model = learn_specification(training, LearnOptions())
    recall = compute_rejection_rate(model, abnormal)
    true_positives = recall * abnormal.total
    precision = true_positives / (
        true_positives + compute_rejection_rate(model, normal) * HDFS_NORMAL_TRACES
    )
    return DetectionScores(precision, recall, 2 * precision * recall / (precision + recall))


def write_abbadingo(traces: Traces, path: Path) -> None:
    variants = traces.variants
    lines = [
        " ".join(map(str, [1, end - start, *variants.events[start:end]]))
        for start, end in zip(variants.offsets[:-1], variants.offsets[1:], strict=True)
    ]
    body = "".join(f"{lines[variant]}\n" for variant in traces.variant)
    path.write_text(f"{len(traces)} {len(variants.names)}\n{body}")


def compare_with_flexfringe(environment: str, binary: Path | None, directory: Path) -> None:
    """Time both tools on one file; logdiff also selects its options and learns five folds."""
    path = directory / f"{environment}.dat"
    write_abbadingo(simulate(TRACE_COUNT, seed=1, environment=environment).traces, path)
    arguments = [
        *LOGDIFF,
        "learn",
        path,
        "--format",
        "abbadingo",
        "--out",
        directory / "model.json",
    ]
    measure_command(arguments, cwd=directory)  # Fills the cache of compiled kernels.
    usage = measure_command(arguments, cwd=directory)
    report_result(f"logdiff learn, {TRACE_COUNT:,} {environment} traces", usage)
    if binary:
        peer_usage = measure_command([binary, *FLEXFRINGE.split(), path], cwd=directory)
        report_result("FlexFringe, the same file", peer_usage)
        speed = f"{peer_usage.wall_s / usage.wall_s:.1f}x"
        speed += f" ({peer_usage.cpu_s / usage.cpu_s:.1f}x in CPU)"
        report_result("  as fast", speed, "4x")
        report_result("  share of its memory", f"{usage.peak_mb / peer_usage.peak_mb:.0%}", "25%")


def benchmark_sizes() -> None:
    held_out = simulate(20_000, seed=2).traces.variants
    for size in (500, TRACE_COUNT, 200_000):
        variants = simulate(size, seed=1).traces.variants
        model = learn_specification(variants, LearnOptions())
        cost = measure_call(
            partial(learn_baseline, variants, LearnOptions()), 1 if size > TRACE_COUNT else 3
        )
        report_result(
            f"selection, model and folds: {size:,} traces, {len(variants):,} variants", cost
        )
        rate = compute_rejection_rate(model, held_out)
        false_alarms = f"{rate:.2%} (it expects {model.false_alarm_rate:.2%})"
        report_result(f"  {model.automaton.states:,} states; fresh traces rejected", false_alarms)
        report_result(
            "  single edits caught",
            f"{compute_rejection_rate(model, generate_mixed_mutants(held_out)):.1%}",
        )


def benchmark_public_data(data: Path) -> None:
    precision, recall, f1 = score_hdfs_published_split(data)
    figures = f"{f1:.3f} (precision {precision:.3f}, recall {recall:.4f})"
    report_result("HDFS, estimated F1 of conformance", figures, "0.98")
    scores = [detection.f1 for detection in score_hdfs_resplits(data, HDFS_RESPLIT_SEEDS)]
    figures = f"worst {min(scores):.3f}, median {np.median(scores):.3f}"
    report_result(f"HDFS, the same on {len(scores)} random splits", figures, "worst 0.97")
    for score in (Score.ALERGIA, Score.LIKELIHOOD, Score.AIC, Score.KL):
        options = LearnOptions(score=score, concurrency="off", folds=2)
        excess = "  ".join(
            f"{n}: {compute_excess_perplexity(data, n, options):.2%}" for n in PROBLEMS
        )
        report_result(f"PAutomaC, perplexity above the solution: {score}", excess, "3% on three")


def main() -> None:
    binary = get_path_from_environment("FLEXFRINGE")
    with tempfile.TemporaryDirectory() as directory:
        for environment in ("test", "live"):
            compare_with_flexfringe(environment, binary, Path(directory))
    benchmark_sizes()
    if data := get_path_from_environment("LOGDIFF_DATA"):
        benchmark_public_data(data)


if __name__ == "__main__":
    main()
