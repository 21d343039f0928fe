"""Learns a specification and its cross-validation folds from reference variants."""

from dataclasses import dataclass, replace

import numpy as np

from logdiff.arrays import Floats, Int64s, compute_row_indices
from logdiff.automata import Automaton, Specification
from logdiff.automata.replay import walk_variants
from logdiff.errors import ConfigError
from logdiff.learning.cross_validation import Fold, FoldSplit, learn_weighted_models, split_variants
from logdiff.learning.model_selection import resolve_options, select_settings
from logdiff.learning.state_merging import learn_automaton
from logdiff.learning.training_sample import TrainingSample, count_last_events
from logdiff.settings.learn import LearnOptions, Score
from logdiff.traces import Variants

# These scores need data that a specification does not store.
_SCORES_WITH_EXTRA_DATA = (Score.EDSM, Score.MSE, Score.OVERLAP4LOGS)


@dataclass(frozen=True, eq=False)
class Baseline:
    """A specification, and the folds that estimate the reference rate of each deviation from it."""

    specification: Specification
    folds: tuple[Fold, ...]


def learn_specification(
    variants: Variants,
    options: LearnOptions,
    *,
    durations: Floats | None = None,
    negative: Variants | None = None,
    outcomes: Floats | None = None,
) -> Specification:
    """Learn a specification that accepts all of `variants`, independently of their order.

    It rejects every `negative` trace that is not among them. The score `mse` needs `durations` (see
    `compute_duration_sums`); `overlap4logs` uses `outcomes` (see `count_outcomes`), or else last
    events.
    """
    return learn_baseline(
        variants, options, durations=durations, negative=negative, outcomes=outcomes
    ).specification


def learn_baseline(
    variants: Variants,
    options: LearnOptions,
    *,
    durations: Floats | None = None,
    negative: Variants | None = None,
    outcomes: Floats | None = None,
) -> Baseline:
    """Learn as `learn_specification` does, and keep the folds that gave the false-alarm rate."""
    _validate_inputs(options, durations, negative)
    sample = TrainingSample(variants, negative=negative)
    if options.score == Score.MSE:
        sample = replace(sample, durations=durations)
    if options.score == Score.OVERLAP4LOGS:
        sample = replace(
            sample, outcomes=count_last_events(variants) if outcomes is None else outcomes
        )
    splits = split_variants(variants, options.folds)
    best = select_settings(sample, splits, options)
    specification = Specification(
        automaton=learn_automaton(best.sample, variants.counts, best.options),
        concurrency=best.sample.concurrency,
        options=best.options,
        false_alarm_rate=best.false_alarm_count / variants.total if variants.total > 1 else None,
        reference=variants,
    )
    return Baseline(specification, _build_folds(specification, splits, best.models))


def learn_with_same_settings(specification: Specification, variants: Variants) -> Specification:
    """Learn `variants` with the options and the concurrency of `specification`.

    The default options replace those that need negative traces or durations.
    """
    options = specification.options
    if options is None or options.score in (Score.EDSM, Score.MSE):
        options = LearnOptions()
    options = resolve_options(options)
    outcomes = count_last_events(variants) if options.score == Score.OVERLAP4LOGS else None
    sample = TrainingSample(variants, outcomes=outcomes).with_concurrency(specification.concurrency)
    automaton = learn_automaton(sample, variants.counts, options)
    return replace(specification, automaton=automaton, reference=variants, false_alarm_rate=None)


def learn_folds(specification: Specification) -> tuple[Fold, ...]:
    """Relearn the folds of `specification`; return none if it does not store its reference.

    A specification stores no negative traces, durations or outcomes. If its score needs those, a
    fold has the specification's states and the transitions of its own traces.
    """
    reference, options = specification.reference, specification.options
    if reference is None or options is None:
        return ()
    splits = split_variants(reference, options.folds)
    sample = TrainingSample(reference).with_concurrency(specification.concurrency)
    weights = [fold_split.weights for fold_split in splits]
    if options.score in _SCORES_WITH_EXTRA_DATA:
        models = [
            _restrict_to_variants(specification.automaton, sample.variants, w) for w in weights
        ]
    else:
        models = list(learn_weighted_models(sample, weights, resolve_options(options)))
    return _build_folds(specification, splits, models)


def _validate_inputs(
    options: LearnOptions, durations: Floats | None, negative: Variants | None
) -> None:
    """Raise ConfigError if `options` do not fit the given `durations` and `negative` traces."""
    if options.score == Score.EDSM and not negative:
        raise ConfigError(
            "the score edsm needs negative traces: give them to `logdiff learn` with "
            "--negative, or label them 0 in an Abbadingo file"
        )
    if options.score == Score.MSE and durations is None:
        raise ConfigError("the score mse needs the time of each event, and these traces have none")
    if options.merge_sinks and negative:
        raise ConfigError(
            "learn.merge_sinks could accept negative traces; disable it or omit the negative traces"
        )


def _build_folds(
    specification: Specification, splits: list[FoldSplit], models: list[Automaton]
) -> tuple[Fold, ...]:
    template = replace(specification, reference=None, false_alarm_rate=None)
    return tuple(
        Fold(replace(template, automaton=model), fold_split.held_out)
        for fold_split, model in zip(splits, models, strict=True)
    )


def _restrict_to_variants(automaton: Automaton, variants: Variants, weights: Int64s) -> Automaton:
    """Return the part of `automaton` that `variants` use, with counts from `weights`."""
    transitions, end_states = walk_variants(automaton, variants)
    # Bin 0 collects the events that a manually edited model no longer accepts.
    counts = np.bincount(
        transitions + 1, weights[compute_row_indices(variants.offsets)], automaton.transitions + 1
    )
    final_counts = np.bincount(end_states + 1, weights, automaton.states + 1)[1:]
    used_transitions = np.flatnonzero(counts[1:])
    return Automaton.build(
        automaton.names,
        automaton.source[used_transitions],
        automaton.event[used_transitions],
        automaton.target[used_transitions],
        final_counts > 0,
        initial=automaton.initial,
        counts=counts[1:][used_transitions],
        final_counts=final_counts,
    )
