"""The exact aligner against Ebi on one core, on two threads, and on small and huge models."""

import gzip
import json
import os
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.measure import ONE_THREAD, get_path_from_environment, measure_call, report_result
from benchmarks.peers import format_ebi_log, parse_ebi_alignments
from logdiff.alignment import SearchStatus, align_variants, replay_variants
from logdiff.automata import Automaton, Specification
from logdiff.learning import learn_specification
from logdiff.settings.align import AlignOptions
from logdiff.settings.evaluate import Mutation
from logdiff.settings.learn import LearnOptions, Score
from logdiff.simulate import simulate
from logdiff.traces import Variants
from logdiff.traces.mutants import mutate_traces, sample_traces

ONE_THREAD_OPTIONS, TWO_THREAD_OPTIONS = AlignOptions(threads=1), AlignOptions(threads=2)
# Ebi knows no concurrency, and both must solve the same problem.
IN_ORDER = LearnOptions(concurrency="off")
DETAILED = LearnOptions(concurrency="off", score=Score.ALERGIA, history=2)  # Over 1,000 states.


def generate_edited_traces(
    model: Specification, reference: Variants, traces: int, edits: range
) -> Variants:
    """Generate distinct deviating traces, with events skipped and added at random positions."""
    rng = np.random.default_rng(0)
    long_enough = reference.take(np.flatnonzero(np.diff(reference.offsets) > edits.stop))
    sequences = []
    for count in np.resize(edits, 60):
        variants = sample_traces(long_enough, traces // 60, rng)
        for is_skip in rng.random(count) < 0.5:
            kind = Mutation.SKIPPED if is_skip else Mutation.ADDED
            variants = mutate_traces(variants, kind, 1, rng).variants
        sequences += variants.to_lists().to_list()
    return filter_deviating(model, Variants.from_sequences(sequences))


def filter_deviating(model: Specification, variants: Variants) -> Variants:
    return variants.take(np.flatnonzero(~replay_variants(model, variants)))


def compare_with_ebi(label: str, model: Specification, variants: Variants, target: str) -> None:
    os.environ.update(ONE_THREAD)
    import ebi

    automaton = model.automaton
    steps = zip(automaton.source.tolist(), automaton.event, automaton.target.tolist(), strict=True)
    dfa = {
        "initialState": automaton.initial,
        "finalStates": np.flatnonzero(automaton.final).tolist(),
        "transitions": [{"from": a, "to": b, "label": automaton.names[e]} for a, e, b in steps],
    }
    traces = [variants[row] for row in range(len(variants))]
    inputs = format_ebi_log(traces), json.dumps(dfa)
    outputs = []
    peer_usage = measure_call(
        lambda: outputs.append(ebi.conformance_non_stochastic_set_alignments(*inputs)), 2
    )
    alignments = align_variants(model, variants, ONE_THREAD_OPTIONS)
    usage = measure_call(partial(align_variants, model, variants, ONE_THREAD_OPTIONS), 5)
    costs = {trace: len(moves) for trace, moves in parse_ebi_alignments(outputs[0]).items()}
    equal = sum(costs[trace] == cost for trace, cost in zip(traces, alignments.cost, strict=True))
    scale = 1000 / len(traces)
    report_result(
        f"{label} ({automaton.states:,} states, {len(traces):,} traces)",
        f"{peer_usage.cpu_s / usage.cpu_s:.1f}x Ebi: {usage.cpu_s * scale:.4f} against "
        f"{peer_usage.cpu_s * scale:.3f} ms a trace; {equal:,} costs equal",
        target,
    )


def benchmark_threads(label: str, model: Specification, variants: Variants) -> None:
    one, two = (
        measure_call(partial(align_variants, model, variants, options), 7)
        for options in (ONE_THREAD_OPTIONS, TWO_THREAD_OPTIONS)
    )
    report_result(
        f"two threads, {label}", f"{one.wall_s / two.wall_s:.2f}x: {two} against {one}", "1.7x"
    )


def benchmark_small_calls() -> None:
    model = learn_specification(simulate(300, seed=3, merchants=1).traces.variants, IN_ORDER)
    variants = simulate(100, seed=4, merchants=1).traces.variants
    cost = measure_call(lambda: [align_variants(model, variants) for _ in range(100)])
    report_result(
        f"one call: {len(variants)} variants, {model.automaton.states} states",
        f"{cost.cpu_s * 10:.2f} ms",
    )


def benchmark_huge_model(
    state_count: int = 50_000, event_count: int = 3000, traces: int = 10
) -> None:
    """Align noise against a random automaton: the worst case for the search."""
    rng = np.random.default_rng(0)
    names = [f"event {number}" for number in range(event_count)]
    source = np.repeat(np.arange(state_count), 2)
    event = 2 * rng.integers(event_count // 2, size=2 * state_count) + np.tile([0, 1], state_count)
    target, final = rng.integers(state_count, size=2 * state_count), rng.random(state_count) < 0.01
    model = Specification(automaton=Automaton.build(names, source, event, target, final))
    noise = Variants.from_sequences(rng.choice(names, (traces, 100)).tolist())
    bounded = (
        align_variants(model, noise, ONE_THREAD_OPTIONS).search == SearchStatus.BOUNDED
    ).sum()
    cost = measure_call(partial(align_variants, model, noise, ONE_THREAD_OPTIONS), 1)
    report_result(
        f"{traces} traces of noise, {state_count:,} states, {event_count:,} event kinds",
        f"{cost}; {bounded} bounded",
    )


def read_lines(path: Path) -> Variants:
    with gzip.open(path, "rt") as lines:
        return Variants.from_sequences(line.split() for line in lines)


def main() -> None:
    reference = simulate(17_300, seed=1, environment="test").traces.variants
    payments = learn_specification(reference, DETAILED)
    for edits, traces in ((range(1, 4), 6000), (range(10, 16), 900)):
        label = f"payments, {edits.start}-{edits.stop - 1} edits"
        compare_with_ebi(
            label, payments, generate_edited_traces(payments, reference, traces, edits), "10x"
        )
        benchmark_threads(
            label, payments, generate_edited_traces(payments, reference, 10 * traces, edits)
        )
    if data := get_path_from_environment("LOGDIFF_DATA"):
        hdfs = learn_specification(read_lines(data / "hdfs/train.txt.gz"), IN_ORDER)
        abnormal = filter_deviating(hdfs, read_lines(data / "hdfs/abnormal.txt.gz"))
        compare_with_ebi("HDFS abnormal", hdfs, abnormal, "5x")
    benchmark_small_calls()
    benchmark_huge_model()


if __name__ == "__main__":
    main()
