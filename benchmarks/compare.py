"""Model comparison: the experiment of Walkinshaw and Bogdanov's section 6, and large models.

The paper's times and gLTSdiff's are quoted, not measured here: both are Java programs.
"""

from collections import defaultdict
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.measure import LOGDIFF, measure_call, measure_command, report_result
from benchmarks.random_models import (
    TRANSITION_MUTATIONS,
    ModelMutant,
    generate_forest_fire_model,
    mutate_model,
)
from logdiff.automata import Automaton
from logdiff.comparison.comparison import ModelComparison
from logdiff.learning import learn_specification
from logdiff.model_files import write_model
from logdiff.settings import Settings
from logdiff.settings.learn import LearnOptions, Score
from logdiff.simulate import simulate
from logdiff.stages.runs.evaluate import build_unknown_run
from logdiff.stages.runs.model_similarity import add_model_similarity
from logdiff.stages.runs.run_output import RunKey

SIZES = (20, 70, 120, 170, 220, 270)
LEVELS = (1, 2, 3, 4, 5)
REPEATS = 30
CHANGE_COUNT = 64


def main() -> None:
    rng = Random(0)
    first = ModelComparison(
        generate_forest_fire_model(20, 10, rng), generate_forest_fire_model(20, 10, rng)
    )
    measure_call(lambda: (first.patch, first.language, first.notes), 1)  # Loads the kernels.
    run_paper_experiment(rng)
    # One event of history gives some 1,200 states, many of them near copies of each other.
    options = LearnOptions(score=Score.ALERGIA, history=1)
    payments = learn_specification(simulate(17_300, environment="test").traces.variants, options)
    benchmark_few_changes("payments", payments.automaton, rng)
    benchmark_few_changes("random, 200 events", generate_forest_fire_model(1100, 200, rng), rng)
    for events in (200, 10):
        benchmark_large_model(generate_forest_fire_model(10_000, events, rng), rng)
    benchmark_merchant_scores()


def run_paper_experiment(rng: Random) -> None:
    seconds, accuracy, scores = defaultdict(list), defaultdict(list), defaultdict(list)
    for states in SIZES:
        for level in LEVELS:
            for _ in range(REPEATS):
                model = generate_forest_fire_model(states, states // 2, rng)
                mutant = mutate_model(model, states // 10 * level, rng)
                comparison = ModelComparison(model, mutant.automaton)
                for part in ("patch", "language"):
                    cost = measure_call(lambda: getattr(comparison, part), 1)  # noqa: B023
                    seconds[part, states].append(cost.cpu_s)
                accuracy[level].append(mutant.score_patch(comparison.patch))
                parts = (comparison.language, comparison.random_walks, comparison.structure)
                scores[level].append([part.f_measure for part in parts])
    for level in LEVELS:
        q1, minimum = np.quantile(accuracy[level], [0.25, 0])
        report_result(
            f"level {level}: LTSDiff's F, lower quartile (least)",
            f"{q1:.3f} ({minimum:.3f})",
            "> 0.95",
        )
        medians = " / ".join(f"{score:.2f}" for score in np.median(scores[level], axis=0))
        report_result(f"level {level}: median F by W-method / random walks / structure", medians)
    for part, name, paper_s in (("patch", "structure", 0.8), ("language", "language", 4)):
        q3, maximum = np.quantile(seconds[part, SIZES[-1]], [0.75, 1])
        figure = f"{q3 * 1000:.1f} ms ({maximum * 1000:.1f} ms), {paper_s / q3:.0f}x"
        report_result(
            f"270 states, {name}: upper quartile (most), against {paper_s} s", figure, "10x"
        )


def benchmark_few_changes(name: str, model: Automaton, rng: Random) -> None:
    mutants = [generate_mutant_with_changes(model, CHANGE_COUNT, rng) for _ in range(20)]
    comparisons = [ModelComparison(model, mutant.automaton) for mutant in mutants]
    slowest = max(measure_call(lambda c=c: c.patch, 1).cpu_s for c in comparisons)
    sizes = [compute_patch_size(comparison) for comparison in comparisons]
    name = f"{model.states:,} states ({name})"
    report_result(f"{name}: structural diff, slowest of 20", f"{slowest:.3f} s", "1.1 s")
    report_result(
        f"{name}: patch for {CHANGE_COUNT}, mean (most)",
        f"{np.mean(sizes):.1f} ({max(sizes)})",
        "67",
    )
    report_result(f"{name}: the whole command", measure_compare_command(model, mutants[0]))


def benchmark_large_model(model: Automaton, rng: Random) -> None:
    mutant = mutate_model(model, 500, rng, TRANSITION_MUTATIONS)
    name = f"{model.states:,} states, {len(model.names)} events"
    report_result(
        f"{name}: the whole command", measure_compare_command(model, mutant), "60 s, 2,000 MB"
    )
    size = compute_patch_size(ModelComparison(model, mutant.automaton))
    report_result(f"{name}: patch for {mutant.changes} changes", size)


def benchmark_merchant_scores() -> None:
    settings = Settings()
    for traces in (100, 1000):
        baseline = learn_specification(
            simulate(4 * traces, merchants=1).traces.variants, settings.learn
        )
        week = simulate(traces, merchants=1, seed=1).traces
        arguments = (
            build_unknown_run(
                RunKey(run_id="run", workflow="merchants", reference="", observed=""), None, None
            ),
            baseline,
            week,
            settings,
        )
        cost = measure_call(lambda arguments=arguments: add_model_similarity(*arguments), 10)
        report_result(
            f"one merchant's scores, {traces:,} traces a week", f"{cost.cpu_s * 1000:.1f} ms"
        )


def generate_mutant_with_changes(model: Automaton, change_count: int, rng: Random) -> ModelMutant:
    """Generate a mutant with exactly `change_count` changes; a redirection counts as two."""
    while True:
        mutant = mutate_model(model, change_count * 3 // 4, rng, TRANSITION_MUTATIONS)
        if mutant.changes == change_count:
            return mutant


def compute_patch_size(comparison: ModelComparison) -> int:
    return len(comparison.patch.removed) + len(comparison.patch.added)


def measure_compare_command(model: Automaton, mutant: ModelMutant) -> object:
    """Measure `logdiff compare` from start to exit: DOT input, all scores and the report."""
    with TemporaryDirectory() as directory:
        write_model(model, Path(directory, "reference.dot"))
        write_model(mutant.automaton, Path(directory, "subject.dot"))
        arguments = ["compare", "reference.dot", "subject.dot", "--report", "page.html"]
        return measure_command([*LOGDIFF, *arguments], cwd=Path(directory), statuses=(1,))


if __name__ == "__main__":
    main()
