"""Mining and watching rules: `python -m benchmarks.rules [timed] [bayspec] [simulator]`."""

import sys
from itertools import pairwise

import numpy as np
import polars as pl
import pyarrow as pa

from benchmarks.measure import measure_call, report_result
from benchmarks.networks import generate_network, remove_cross_edges, sample_mixed_traces
from logdiff.rules.bayspec import mine_bayspec
from logdiff.rules.bayspec.formulas import build_formula, compute_premise_lengths
from logdiff.rules.bayspec.mining import extract_specifications
from logdiff.rules.mining import mine_template
from logdiff.rules.templates import parse_template
from logdiff.settings import Settings
from logdiff.settings.rules import BayspecOptions, RuleOptions
from logdiff.simulate import RULES, Change, simulate
from logdiff.stages.learn import learn_trace_baseline
from logdiff.stages.rules import mine_watched_rules
from logdiff.stages.runs.evaluate import RunReference, evaluate_run
from logdiff.stages.runs.run_output import RunKey
from logdiff.traces import Traces, Variants

MODEL_COUNT = 50
FOUR_VARIABLES = "[^P]*.(<P.[^Q]*.Q.[^R]*.R.[^S]*.S>.[^P]*)*"
# Events, kinds, template, and the seconds that Cutulenco et al. print for their C++.
SETUPS = (
    (100_000, 4, "response", 0.170),
    (100_000, 4, "alternating", 0.170),
    (10_000, 25, "response", 0.594),
    (10_000, 25, "alternating", 0.594),
    (10_000, 10, FOUR_VARIABLES, 4.156),
    (50_000, 30, "<P.Q.R>", 9.50),
    (50_000, 30, "<P.^Q.Q.^R.R>", 111.82),
)


def generate_trace(event_count: int, alphabet_size: int) -> Traces:
    rng, offsets = np.random.default_rng(alphabet_size), np.array([0, event_count])
    names = [f"event {kind}" for kind in range(alphabet_size)]
    variants, variant = Variants.group(
        names, rng.integers(alphabet_size, size=event_count), offsets
    )
    gaps = pa.LargeListArray.from_arrays(
        offsets, rng.integers(1, 10, event_count).astype(np.float32)
    )
    table = pl.DataFrame({"trace_id": ["1"], "variant": variant, "gaps_ms": pl.Series(gaps)})
    return Traces.build(variants, table)


def benchmark_timed_rules() -> None:
    def measure_mining(traces, text, within=3_000_000, repeats=3):
        template = parse_template(text)
        return measure_call(
            lambda: mine_template(template, traces, RuleOptions(), within=within), repeats
        )

    for events, kinds, text, paper in SETUPS:
        seconds = measure_mining(generate_trace(events, kinds), text).cpu_s
        figure = f"{seconds * 1000:.3g} ms, {paper / seconds:.0f}x under the paper's {paper:g} s"
        report_result(f"{events:,} events of {kinds} kinds, {text[:30]}", figure, "10x")
    large = generate_trace(1_000_000, 205)
    for within, bound in ((3_000_000, "within 3 s"), (None, "bounds learned")):
        figure = measure_mining(large, "response", within, repeats=1)
        report_result(f"1,000,000 events of 205 kinds, response, {bound}", figure, "5 s")


def extract_formulas(network, validation, likelihood: float) -> list:
    options = BayspecOptions(min_likelihood=likelihood, max_paths=5000)
    sequences = extract_specifications(network, validation and [validation], options)
    return list(map(build_formula, sequences, compute_premise_lengths(sequences), strict=False))


def measure_figure_4_row(
    networks, removed_fraction: float | None, likelihood: float
) -> tuple[float, list[float]]:
    """Return the mean specification count, and each model's seconds, for a row of figure 4.

    `removed_fraction` is that of the validation network's cross-edges; None merges by metrics.
    """
    counts, seconds = [], []
    for seed, network in enumerate(networks):
        rng = np.random.default_rng(seed)
        other = (
            None if removed_fraction is None else remove_cross_edges(rng, network, removed_fraction)
        )
        cost = measure_call(
            lambda n=network, o=other: counts.append(len(extract_formulas(n, o, likelihood))), 1
        )
        seconds.append(cost.cpu_s)
    return float(np.mean(counts)), seconds


def report_trend(label: str, values: list[float]) -> None:
    is_decreasing = all(a >= b for a, b in pairwise(values)) and values[0] > values[-1]
    report_result(
        label,
        f"{', '.join(f'{v:.3g}' for v in values)}: {'falls' if is_decreasing else 'NO TREND'}",
    )


def benchmark_bayspec() -> None:
    rng, likelihoods, fractions = (
        np.random.default_rng(0),
        (0.8, 0.84, 0.87, 0.9),
        (0, 0.25, 0.5, 0.75),
    )
    networks = [generate_network(rng, *rng.integers(4, 6, 2).tolist()) for _ in range(MODEL_COUNT)]
    extract_formulas(networks[0], None, 0.9)
    rows = {(s, p): measure_figure_4_row(networks, s, p) for s in fractions for p in likelihoods}
    for p in likelihoods:
        report_trend(
            f"rules as 0 to 75% of cross-edges go, p_min {p}", [rows[s, p][0] for s in fractions]
        )
    report_trend(f"rules as p_min rises, {likelihoods}", [rows[0.25, p][0] for p in likelihoods])
    report_trend("seconds a model as p_min rises", [np.mean(rows[0.25, p][1]) for p in likelihoods])
    slowest = max(np.mean(seconds) for _, seconds in rows.values())
    report_result(
        "seconds a model, mean in the slowest setting", f"{slowest:.3g}", "0.4; the paper: 4"
    )
    for size in (4, 5):
        same_size = [generate_network(rng, size, size) for _ in range(MODEL_COUNT // 2)]
        for name, removed_fraction in (("metrics", None), ("comparison", 0.2)):
            counts = [measure_figure_4_row(same_size, removed_fraction, p)[0] for p in likelihoods]
            report_trend(f"rules by {name} as p_min rises, size {size} x {size}", counts)
    functions = [generate_network(rng, 4, 4, f"f{number}") for number in range(5)]
    loose = RuleOptions(confidence=0.5, bayspec=BayspecOptions(min_likelihood=0.8))
    mined = mine_bayspec([sample_mixed_traces(rng, functions, 2000)], loose)
    mixing = sum(len({name.split(".")[0] for name in m.rule.events}) > 1 for m in mined)
    report_result(
        "rules that mix functions, 5 learned from raw traces", f"{mixing} of {len(mined)}", "0"
    )


def benchmark_simulator_rules() -> None:
    lossy = simulate(5_000, seed=1, dropped_lines=0.02).traces
    for keep, label in ((True, "mined with 2% of lines dropped"), (False, "left, as not implied")):
        found = {
            (name, each.rule.events)
            for name in ("response", "alternating")
            for each in mine_template(parse_template(name), lossy, RuleOptions(), keep_implied=keep)
        }
        hits = sum((rule.template, rule.events) in found for rule in RULES)
        report_result(f"true rules {label}", f"{hits} of {len(RULES)}", "all" if keep else "")

    settings, reference = Settings(), simulate(10_000, seed=1).traces
    baseline = learn_trace_baseline(reference, settings, {})
    report_result(
        "mining the watched rules, 10,000 traces",
        measure_call(lambda: mine_watched_rules(reference, settings), 1),
    )
    rules = [record.rule for record in mine_watched_rules(reference, settings)]
    run = RunKey(run_id="run", workflow="diff", reference="before", observed="after")

    def count_raised(seed: int, *kinds: str) -> tuple[int, ...]:
        observed = simulate(5_000, seed=seed, changes=[Change(kind) for kind in kinds]).traces
        both = (
            evaluate_run(
                run,
                RunReference.build(reference, baseline.specification, settings, mined),
                observed,
                baseline,
            )
            for mined in ((), rules)
        )
        return tuple(output.statistics.raised_findings for output in both)

    without, with_rules = np.sum([count_raised(seed) for seed in range(2, 22)], axis=0)
    report_result(
        "raised in 20 unchanged runs", f"{with_rules} with {len(rules)} rules, {without} without"
    )
    for kind in ("slow_host", "skipped_pin"):
        report_result(
            f"raised for {kind}, 3 runs",
            [count_raised(seed, kind)[1] for seed in (2, 3, 4)],
            "1 each",
        )


def main() -> None:
    parts = {
        "timed": benchmark_timed_rules,
        "bayspec": benchmark_bayspec,
        "simulator": benchmark_simulator_rules,
    }
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
