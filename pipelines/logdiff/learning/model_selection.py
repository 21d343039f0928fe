"""Selection of the unset learning options by cross-validation.

A model has two error rates: it rejects reference traces (false alarms), and it accepts mutants
(misses). Candidates are ranked by the product of the two, so halving either has the same value.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from logdiff.arrays import Int64s
from logdiff.automata import Automaton
from logdiff.automata.replay import compute_accepted_mask
from logdiff.errors import LimitError
from logdiff.learning.concurrency_detection import ConcurrencyDetector
from logdiff.learning.cross_validation import FoldSplit, learn_weighted_models
from logdiff.learning.training_sample import TrainingSample
from logdiff.settings.learn import LearnOptions, Score
from logdiff.traces import Variants
from logdiff.traces.mutants import generate_mixed_mutants

_OVERLAP_DEFAULTS = {"state_count": 25, "symbol_count": 10}
# Sparse counts would add parameters to a likelihood that they carry no information about.
_POOLING_DEFAULTS = {"state_count": 15, "symbol_count": 5}
_DEFAULTS_BY_SCORE: dict[Score, dict[str, Any]] = {
    # Without a limit on `tail`, a loop with a fixed count of 1,000 iterations would be unrolled.
    Score.SUPPORT: {"significance": 0.01, "busy_share": 0.3, "tail": 32},
    Score.ALERGIA: {"significance": 0.05},
    Score.LIKELIHOOD: {"significance": 0.05, **_POOLING_DEFAULTS},
    Score.AIC: _POOLING_DEFAULTS,
    Score.KL: {"significance": 1e-4, **_POOLING_DEFAULTS},
    Score.MSE: {"significance": 1e-4},
    Score.KTAILS: {"tail": 2},
    Score.OVERLAP: _OVERLAP_DEFAULTS,
    Score.OVERLAP4LOGS: _OVERLAP_DEFAULTS,
}
# The candidates of `auto`, all with the score `support`.
_INITIAL_SETTINGS = {"history": 1}
_GENERAL_SETTINGS = {"history": 1, "significance": 1e-9}
# At the initial level, an event seen once or twice is never significant, so merging allows it in
# every similar context. This level keeps it to its own context.
_CAUTIOUS_SETTINGS = {"history": 1, "significance": 0.5}
_STRICTER_SETTINGS = tuple({"history": n, "busy_share": 0.0, "significance": 1e-3} for n in (1, 3))
# Smoothing terms for the two rates: below these, a further reduction has little value.
_FALSE_ALARM_RATE_FLOOR, _MISS_RATE_FLOOR = 0.0005, 0.03
# To exclude sampling noise, the more general candidate is tried only from this many false alarms,
# and must reduce the product to this fraction.
_MIN_FALSE_ALARMS_TO_GENERALIZE, _MAX_GENERAL_LOSS_RATIO = 10, 0.85
# Below this miss rate, stricter candidates are tried only if they probably add no false alarms:
# there are none so far, and at most this many variants have a single trace.
_TARGET_MISS_RATE, _MAX_SINGLETON_COUNT = 0.05, 1000
# Up to this many traces, cross-validation is uninformative, and stricter candidates are preferred.
_MAX_SMALL_SAMPLE_SIZE = 30
# Loose concurrency can hide a reordering, so it must leave at most this fraction of the false
# alarms, and remove at least this many.
_MAX_LOOSE_FALSE_ALARM_RATIO, _MIN_FALSE_ALARMS_REMOVED = 2 / 3, 3
_NO_WITNESSES = np.zeros(0, np.int64)


class SettingsCandidate:
    """Fully resolved `options`, cross-validated one fold at a time so that a loser can stop early.

    `witnesses` are the held-out variants that count as false alarms in any case, because the
    concurrency of `sample` was learned from them.
    """

    def __init__(
        self,
        sample: TrainingSample,
        splits: list[FoldSplit],
        options: LearnOptions,
        witnesses: Int64s,
    ) -> None:
        self.sample, self.options, self.witnesses = sample, options, witnesses
        self.models: list[Automaton] = []  # One for each fold evaluated so far.
        self.false_alarm_count = 0
        self._splits = splits
        self._pending_models = learn_weighted_models(
            sample, [part.weights for part in splits], options
        )

    @property
    def is_complete(self) -> bool:
        return len(self.models) == len(self._splits)

    def evaluate_next_fold(self) -> None:
        """Learn the next fold's model, and count the held-out traces that it rejects."""
        held_out, model = self._splits[len(self.models)].held_out, next(self._pending_models)
        rejected_mask = ~compute_accepted_mask(model, self.sample.variants.take(held_out))
        self.false_alarm_count += int((rejected_mask | np.isin(held_out, self.witnesses)).sum())
        self.models.append(model)

    def evaluate_remaining_folds(self) -> SettingsCandidate:
        while not self.is_complete:
            self.evaluate_next_fold()
        return self


def select_settings(
    sample: TrainingSample, splits: list[FoldSplit], options: LearnOptions
) -> SettingsCandidate:
    """Return the best candidate for the unset fields of `options`, evaluated on all `splits`.

    `sample` is in logged order; the sample of the result is in canonical order.
    """
    selector = _ModelSelector(sample.variants, splits)
    if options.score != Score.AUTO:
        return selector.select_concurrency(sample, resolve_options(options))
    if not splits:  # Every variant is frequent, so no generalization is needed.
        return selector.select_concurrency(sample, _fill_options(options, _STRICTER_SETTINGS[-1]))
    best = initial = selector.select_concurrency(sample, resolve_options(options))
    options = options.model_copy(update={"concurrency": best.options.concurrency})
    if best.false_alarm_count > selector.max_false_alarm_count:
        return best  # The traces have too little common structure for any setting to help.
    if best.false_alarm_count >= _MIN_FALSE_ALARMS_TO_GENERALIZE and not selector.is_small_sample:
        general_options = _fill_options(options, _GENERAL_SETTINGS)
        best = selector.select_better(best, general_options, _MAX_GENERAL_LOSS_RATIO)
    if selector.should_try_stricter(initial):
        for settings in _STRICTER_SETTINGS:
            best = selector.select_better(best, _fill_options(options, settings))
    if best is initial:
        best = selector.select_unless_worse(best, _fill_options(options, _CAUTIOUS_SETTINGS))
    return best


def resolve_options(options: LearnOptions) -> LearnOptions:
    """Return `options` with the default value in every unset field."""
    return _fill_options(options, _INITIAL_SETTINGS if options.score == Score.AUTO else {})


def _fill_options(options: LearnOptions, settings: Mapping[str, Any]) -> LearnOptions:
    """Fill the unset fields of `options` from `settings`, then from the defaults of its score."""
    score = Score.SUPPORT if options.score == Score.AUTO else options.score
    values = {"history": 0, "state_count": 0, "symbol_count": 0}
    values |= {**_DEFAULTS_BY_SCORE.get(score, {}), **settings}
    update = {name: value for name, value in values.items() if getattr(options, name) is None}
    return options.model_copy(update={**update, "score": score})


def _is_loose_preferred(loose_false_alarm_count: int, strict_false_alarm_count: int) -> bool:
    return loose_false_alarm_count <= min(
        strict_false_alarm_count * _MAX_LOOSE_FALSE_ALARM_RATIO,
        strict_false_alarm_count - _MIN_FALSE_ALARMS_REMOVED,
    )


class _ModelSelector:
    """Compares candidates on one set of splits and one set of mutants."""

    def __init__(self, variants: Variants, splits: list[FoldSplit]) -> None:
        self._variants, self._splits = variants, splits
        self.is_small_sample = variants.total <= _MAX_SMALL_SAMPLE_SIZE
        # A model that rejects most held-out traces is useless, however few mutants it accepts.
        self.max_false_alarm_count = variants.total // (1 if self.is_small_sample else 2)
        self._miss_rates: dict[Automaton, float] = {}

    def select_concurrency(
        self, sample: TrainingSample, options: LearnOptions
    ) -> SettingsCandidate:
        """Evaluate `options` under the concurrency mode that they request, resolving `auto`."""
        mode = options.concurrency
        if mode == "auto" and sample.negative:
            mode = "off"  # Negative traces may differ from the reference only in their order.
        if mode != "auto":
            return self._build_candidate(sample, options, mode).evaluate_remaining_folds()
        strict = self._build_candidate(sample, options, "strict")
        while not _is_loose_preferred(0, strict.false_alarm_count):
            if strict.is_complete:
                return strict
            strict.evaluate_next_fold()
        loose = self._build_candidate(sample, options, "loose")
        if loose.sample.concurrency == strict.sample.concurrency:
            return strict.evaluate_remaining_folds()
        # False alarms only accumulate, so the first candidate to finish in the lead has won. This
        # skips most folds of the loser, which on unordered traces are by far the slowest.
        while True:
            is_loose_ahead = _is_loose_preferred(loose.false_alarm_count, strict.false_alarm_count)
            leader = loose if is_loose_ahead else strict
            if leader.is_complete:
                return leader
            try:
                leader.evaluate_next_fold()
            except LimitError:
                if leader is strict:
                    raise
                return strict.evaluate_remaining_folds()

    def should_try_stricter(self, candidate: SettingsCandidate) -> bool:
        singleton_count = sum(len(part.held_out) for part in self._splits)
        return (
            self.is_small_sample
            or (not candidate.false_alarm_count and singleton_count <= _MAX_SINGLETON_COUNT)
            or self._compute_miss_rate(candidate) >= _TARGET_MISS_RATE
        )

    def select_better(
        self, best: SettingsCandidate, options: LearnOptions, max_loss_ratio: float = 1
    ) -> SettingsCandidate:
        """Return a candidate for `options`, or `best` if the loss ratio passes `max_loss_ratio`."""
        max_loss = max_loss_ratio * self._compute_loss(best)
        return self._select_within(best, options, max_loss, self.max_false_alarm_count)

    def select_unless_worse(
        self, best: SettingsCandidate, options: LearnOptions
    ) -> SettingsCandidate:
        """Return a candidate for the stricter `options`, unless it adds false alarms to `best`.

        Mutants rarely contain a rare event, so they do not show the gain. As the more general
        model, `best` also stays if its loss is clearly lower.
        """
        max_loss = self._compute_loss(best) / _MAX_GENERAL_LOSS_RATIO
        return self._select_within(best, options, max_loss, best.false_alarm_count)

    def _select_within(
        self,
        best: SettingsCandidate,
        options: LearnOptions,
        max_loss: float,
        max_false_alarm_count: int,
    ) -> SettingsCandidate:
        """Return a candidate for `options`, or `best` as soon as a fold takes it past a limit."""
        if options == best.options:
            return best
        candidate = SettingsCandidate(best.sample, self._splits, options, best.witnesses)
        while not candidate.is_complete:
            try:
                candidate.evaluate_next_fold()
            except LimitError:
                return best
            if (
                candidate.false_alarm_count > max_false_alarm_count
                or self._compute_loss(candidate) > max_loss
            ):
                return best
        return candidate

    def _build_candidate(
        self, sample: TrainingSample, options: LearnOptions, mode: str
    ) -> SettingsCandidate:
        """Return an unevaluated candidate with `sample` in the canonical order of `mode`."""
        witnesses = _NO_WITNESSES
        if mode == "strict":
            sample = sample.with_concurrency(self._detector.detect_strict())
        elif mode == "loose":
            concurrency, witnesses = self._detector.detect_loose()
            sample = sample.with_concurrency(concurrency)
        options = options.model_copy(update={"concurrency": mode})
        return SettingsCandidate(sample, self._splits, options, witnesses)

    def _compute_loss(self, candidate: SettingsCandidate) -> float:
        """Return the smoothed false alarm count of `candidate` times its smoothed miss rate."""
        floor = _FALSE_ALARM_RATE_FLOOR * self._variants.total + 1
        miss_rate = self._compute_miss_rate(candidate)
        return (candidate.false_alarm_count + floor) * (miss_rate + _MISS_RATE_FLOOR)

    def _compute_miss_rate(self, candidate: SettingsCandidate) -> float:
        """Return the fraction of the mutants that the first fold of `candidate` accepts."""
        model = candidate.models[0]
        if model not in self._miss_rates:
            accepted_mask = compute_accepted_mask(
                model, candidate.sample.concurrency.canonicalize(self._mutants)
            )
            self._miss_rates[model] = accepted_mask.sum() / max(len(accepted_mask), 1)
        return self._miss_rates[model]

    @cached_property
    def _detector(self) -> ConcurrencyDetector:
        return ConcurrencyDetector(self._variants)

    @cached_property
    def _mutants(self) -> Variants:
        return generate_mixed_mutants(self._variants)
