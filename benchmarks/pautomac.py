"""Perplexity on the PAutomaC competition's problems (Verwer, Eyraud and de la Higuera)."""

import gzip
from pathlib import Path

import numpy as np

from logdiff.arrays import Floats
from logdiff.automata import Automaton
from logdiff.learning import learn_specification
from logdiff.settings.learn import LearnOptions
from logdiff.traces import Variants

PROBLEMS = (1, 7, 24, 29, 43)


def compute_excess_perplexity(data: Path, problem: int, options: LearnOptions) -> float:
    """Return the fraction by which the learned model's perplexity exceeds the true one's."""
    stem = data / "grammar-inference" / "pautomac" / str(problem)
    training = _parse_words(
        gzip.decompress(Path(f"{stem}.pautomac.train.gz").read_bytes()).decode()
    )
    tests = _parse_words(Path(f"{stem}.pautomac.test").read_text())
    truth = np.loadtxt(f"{stem}.pautomac_solution.txt", skiprows=1)
    automaton = learn_specification(Variants.from_sequences(training), options).automaton
    return (
        _compute_perplexity(truth, _compute_probabilities(automaton, tests))
        / _compute_perplexity(truth, truth)
        - 1
    )


def _parse_words(text: str) -> list[list[str]]:
    return [line.split()[1:] for line in text.splitlines()[1:]]


def _compute_probabilities(automaton: Automaton, words: list[list[str]]) -> Floats:
    """Return the probability of each of `words`, with smoothing.

    Each state gets one more visit, distributed by the global event frequencies. An extra state
    receives the missing transitions.
    """
    counts = np.zeros((automaton.states + 1, len(automaton.names) + 1))
    counts[automaton.source, automaton.event] = automaton.counts
    counts[:-1, -1] = automaton.final_counts
    counts += counts.sum(axis=0) / counts.sum()
    log_probabilities = np.log(counts / counts.sum(axis=1, keepdims=True))
    target = np.full(counts.shape, automaton.states)
    target[automaton.source, automaton.event] = automaton.target
    probabilities = []
    for word in words:
        state, total = automaton.initial, 0.0
        for event in map(automaton.names.index, word):
            state, total = target[state, event], total + log_probabilities[state, event]
        probabilities.append(np.exp(total + log_probabilities[state, -1]))
    return np.array(probabilities)


def _compute_perplexity(truth: Floats, probabilities: Floats) -> float:
    return float(2 ** -np.sum(truth / truth.sum() * np.log2(probabilities / probabilities.sum())))
