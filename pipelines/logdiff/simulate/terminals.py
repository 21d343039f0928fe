"""A batch of payments in lockstep. The flow is written once, over masks of payments per branch."""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np

from logdiff.arrays import Bools, Floats, Int32s, Int64s, compute_offsets
from logdiff.simulate.changes import Change
from logdiff.simulate.variation import RandomEffects

OUTCOMES = ("Approved", "Declined", "Cancelled", "Error")

# A step takes between 1/MAX_LATENCY_FACTOR and MAX_LATENCY_FACTOR times its median duration, so
# that the deadlines of the true rules always hold.
MAX_LATENCY_FACTOR = 3.0
_LATENCY_SIGMA = 0.3
# The fraction of test scenarios that use the test probabilities; the others use the live ones.
_FAILURE_SCENARIO_RATE = 0.85
_TEST_FEATURE_RATE = 0.45


class MerchantTraits:
    """The traits of each merchant, which depend only on its name."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._traits: dict[str, Floats] = {}

    def get_trait(self, name: str) -> Floats:
        """Return the trait `name` of each merchant, a number in [0, 1)."""
        if name not in self._traits:
            digests = (blake2b(f"{m}/{name}".encode(), digest_size=4).digest() for m in self._names)
            self._traits[name] = np.frombuffer(b"".join(digests), "<u4") / 2**32
        return self._traits[name]


class Terminals:
    """The state of a batch of payments. A stopped payment logs nothing until `resume`."""

    def __init__(
        self,
        rng: np.random.Generator,
        merchants: MerchantTraits,
        merchant_indices: Int32s,
        is_test: bool,
        scopes: Sequence[tuple[Change, Bools]],
        effects: RandomEffects | None,
    ) -> None:
        payment_count = len(merchant_indices)
        self.all = np.ones(payment_count, np.bool_)
        self.outcome = np.zeros(payment_count, np.int8)
        self.templates: dict[str, int] = {}
        self.scopes = scopes
        self.affected_masks = [~self.all for _ in scopes]
        self.changed_templates: list[set[str]] = [set() for _ in scopes]
        self._rng, self._merchants, self._merchant_indices = rng, merchants, merchant_indices
        self._is_test = is_test
        self._effects = effects
        self._branch_count = 0
        self._failure_scenario_mask = rng.random(payment_count) < (
            _FAILURE_SCENARIO_RATE if is_test else 0
        )
        self._running_mask = self.all.copy()
        self._lengths = np.zeros(payment_count, np.int32)
        self._steps: list[tuple[Int64s, Int32s, int, np.ndarray]] = []

    def log_message(
        self,
        mask: Bools,
        template: str,
        median_ms: float = 8,
        latency_factors: Floats | None = None,
        *,
        is_remote: bool = False,
    ) -> None:
        """Log `template` for the running payments of `mask`.

        Its median delay is `median_ms` times `latency_factors`. With variation, a step that
        `is_remote` also follows the fleet's load.
        """
        code = self.templates.setdefault(template, len(self.templates))
        rows = np.flatnonzero(mask & self._running_mask)
        noise = np.exp(_LATENCY_SIGMA * self._rng.standard_normal(len(rows), np.float32))
        if self._effects:
            noise *= self._effects.terminal_latency_factors[rows]
            if is_remote:
                noise *= self._effects.remote_latency_factors[rows]
        gaps = (
            median_ms
            * noise.clip(1 / MAX_LATENCY_FACTOR, MAX_LATENCY_FACTOR)
            * (1 if latency_factors is None else latency_factors[rows])
        )
        positions = self._lengths[rows]
        self._lengths[rows] = positions + 1
        self._steps.append((rows, positions, code, gaps))

    def sample_branch(
        self, mask: Bools, live_rate: float, test_rate: float, trait: str | None = None
    ) -> Bools:
        """Sample from `mask` with probability `live_rate`, or `test_rate` in failure scenarios.

        With a `trait`, each merchant's odds are scaled by a factor from 1/3 to 3.
        """
        rows = np.flatnonzero(mask & self._running_mask)
        merchant_rates: float | Floats = live_rate
        if trait and not self._is_test:
            odds = live_rate / (1 - live_rate) * 9 ** (self._merchants.get_trait(trait) - 0.5)
            merchant_rates = (odds / (1 + odds))[self._merchant_indices[rows]]
        rates = np.where(self._failure_scenario_mask[rows], test_rate, merchant_rates)
        if self._effects:
            ratios = self._effects.compute_odds_ratios(self._branch_count, trait, rows)
            rates = rates * ratios / (1 - rates + rates * ratios)
        self._branch_count += 1
        selected_mask = ~self.all
        selected_mask[rows] = self._rng.random(len(rows)) < rates
        return selected_mask

    def sample_alternatives(
        self,
        mask: Bools,
        live_weights: Sequence[float],
        test_weights: Sequence[float],
        trait: str | None = None,
    ) -> list[Bools]:
        """Partition `mask` at random, in proportion to `live_weights` or `test_weights`."""
        parts, remaining_mask = [], mask & self._running_mask
        for index in range(len(live_weights) - 1):
            rates = (
                live_weights[index] / sum(live_weights[index:]),
                test_weights[index] / sum(test_weights[index:]),
            )
            parts.append(self.sample_branch(remaining_mask, *rates, trait and f"{trait} {index}"))
            remaining_mask = remaining_mask & ~parts[-1]
        return [*parts, remaining_mask]

    def get_feature_mask(self, name: str, merchant_rate: float) -> Bools:
        """Return the payments of merchants with the feature `name`, which `merchant_rate` have.

        Automated tests draw each feature per payment, to cover every configuration.
        """
        if self._is_test:
            return self._rng.random(len(self.all)) < (merchant_rate + _TEST_FEATURE_RATE) / 2
        return (self._merchants.get_trait(name) < merchant_rate)[self._merchant_indices]

    def stop(self, mask: Bools, outcome: str) -> Bools:
        """Stop the running payments of `mask` with `outcome`, and return their mask."""
        stopped_mask = mask & self._running_mask
        self.outcome[stopped_mask] = OUTCOMES.index(outcome)
        self._running_mask &= ~stopped_mask
        return stopped_mask

    def filter_running(self, mask: Bools) -> Bools:
        return mask & self._running_mask

    def resume(self) -> None:
        self._running_mask[:] = True

    def get_outcome_mask(self, outcome: str) -> Bools:
        return self.outcome == OUTCOMES.index(outcome)

    def plant_change(self, kind: str, mask: Bools, *templates: str) -> Bools:
        """Sample the payments of `mask` that changes of `kind` affect; call once per kind."""
        planted_mask = ~self.all
        for index, (change, scope) in enumerate(self.scopes):
            if change.kind == kind:
                rows = np.flatnonzero(self.filter_running(mask) & scope)
                requested_count = int(change.effective_share * scope.sum() + self._rng.random())
                self.affected_masks[index][self._rng.permutation(rows)[:requested_count]] = True
                self.changed_templates[index].update(templates)
                planted_mask |= self.affected_masks[index]
        return planted_mask

    def log_optional_path(
        self, mask: Bools, rate: float, rates: Sequence[float], *path: str
    ) -> None:
        """Log `path` for `rate` of `mask`, unless `vanished_path` selects it from `rates`."""
        path_mask = self.sample_branch(mask, rate, 0.1)
        for index, (change, scope) in enumerate(self.scopes):
            distances = np.abs(np.log(np.divide(rates, change.effective_share)))
            if change.kind == "vanished_path" and rates[int(distances.argmin())] == rate:
                self.affected_masks[index] |= path_mask & scope
                self.changed_templates[index].update(path)
                path_mask = path_mask & ~scope
        for template in path:
            self.log_message(path_mask, template, 120)

    def collect_events(self) -> tuple[np.ndarray, np.ndarray, Int32s]:
        """Return the concatenated template codes and durations, and each payment's line count."""
        offsets = compute_offsets(self._lengths)
        codes, gaps = np.empty(offsets[-1], np.int16), np.empty(offsets[-1], np.float32)
        for rows, positions, code, step_gaps in self._steps:
            line_indices = offsets[rows] + positions
            codes[line_indices], gaps[line_indices] = code, step_gaps
        return codes, gaps.round(), self._lengths
