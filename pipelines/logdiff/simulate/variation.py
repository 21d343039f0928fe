"""Variation that a fleet shows with no change in its software.

Each source of variation is a random effect: a normal offset that all payments of one group (a day,
an hour, a terminal) have in common. Terminal effects and the daily cycle depend on names alone, as
merchant traits do. The other effects depend on the seed and the date.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from hashlib import blake2b

import numpy as np
import polars as pl

from logdiff.arrays import Floats, Int64s

MAX_VARIATION = 3.0
OPEN_DURATION_MS = 16 * 3_600_000

_INTERVALS_PER_HOUR = 3
_INTERVAL_MS = 3_600_000 // _INTERVALS_PER_HOUR
# Relative traffic from 06:00 to 21:00, and from Monday to Sunday. Each has a mean of 1.
_HOURLY_TRAFFIC = np.array([2, 5, 8, 9, 10, 13, 17, 15, 11, 11, 13, 16, 13, 9, 5, 3]) / 10
_WEEKDAY_TRAFFIC = np.array([0.9, 0.9, 0.95, 1.0, 1.2, 1.3, 0.75])
# Standard deviations of the logarithm of one merchant's traffic.
_DAILY_TRAFFIC_SIGMA = 0.2
_WEEKEND_TRAFFIC_SIGMA = 0.4
_HOURLY_TRAFFIC_SIGMA = 0.3
# A burst lasts one interval. The probability is per merchant and day.
_BURST_PROBABILITY = 0.02
_BURST_TRAFFIC_FACTOR = 10

_MIN_TERMINALS_PER_MERCHANT = 3
_PAYMENTS_PER_TERMINAL = 500
# The log-odds of each branch follow one period of a sine over the opening hours.
_DAILY_CYCLE_AMPLITUDE = 0.15
# Declines and timeouts also depend on issuers and networks, so their fleet-wide effects are larger.
_EXTERNAL_TRAITS = ("declines", "network")
_EXTERNAL_FACTOR = 2
# The latency of a remote call is proportional to the fleet's load to this power.
_LOAD_EXPONENT = 0.25
_DAILY_LATENCY_SIGMA = 0.05
_TERMINAL_LATENCY_SIGMA = 0.1
_MEAN_LINE_LOSS_RATE = 1e-4
_LINE_LOSS_SIGMA = 1.0

# Each group has this many offsets: one for latency, one for line loss, and one per branch.
_OFFSET_COUNT = 128
_LATENCY_INDEX, _LINE_LOSS_INDEX, _FIRST_BRANCH_INDEX = range(3)


@dataclass(frozen=True)
class _EffectDefinition:
    """A random effect per distinct value of `columns`; `sigma` is on the log-odds scale."""

    columns: tuple[str, ...]
    sigma: float
    depends_on_seed: bool = True


_EFFECTS = {
    "day": _EffectDefinition(("day",), 0.05),
    "hour": _EffectDefinition(("day", "hour"), 0.05),
    "merchant_day": _EffectDefinition(("day", "merchant"), 0.1),
    "terminal": _EffectDefinition(("merchant", "terminal"), 0.2, depends_on_seed=False),
    "terminal_day": _EffectDefinition(("day", "merchant", "terminal"), 0.1),
    "burst": _EffectDefinition(("day", "merchant", "in_burst"), 0.7),
}


def _create_rng(*key: object) -> np.random.Generator:
    """Return a generator whose stream depends on `key` alone."""
    return np.random.default_rng(list(blake2b(repr(key).encode(), digest_size=8).digest()))


def _draw_normals(keys: Iterable[object], count: int) -> Floats:
    """Return a row of `count` standard normal values for each of `keys`."""
    return np.array([_create_rng(key).standard_normal(count) for key in keys])


def draw_arrivals(
    rng: np.random.Generator,
    payment_count: int,
    merchant_weights: Mapping[str, float],
    first_day: date,
    day_count: int,
    seed: int,
    scale: float,
) -> pl.DataFrame:
    """Draw each payment's `day`, `merchant_index`, `arrival_ms`, `load` and `in_burst`.

    `arrival_ms` counts from the opening time. `load` is the fleet's expected traffic at that time,
    relative to its long-run mean. `scale` multiplies every source of variation.
    """
    days = [first_day + timedelta(offset) for offset in range(day_count)]
    weights = np.fromiter(merchant_weights.values(), float)
    factors = np.array(
        [[_compute_traffic(name, day, seed, scale) for name in merchant_weights] for day in days]
    )
    burst_mask = np.array(
        [[_draw_burst_mask(name, day, seed, scale) for name in merchant_weights] for day in days]
    )
    traffic = factors * np.where(burst_mask, _BURST_TRAFFIC_FACTOR, 1) * weights[:, None]
    load = traffic.sum(axis=1) / weights.sum()
    cells = rng.choice(traffic.size, payment_count, p=traffic.ravel() / traffic.sum())
    day_index, merchant_index, interval = np.unravel_index(cells, traffic.shape)
    return pl.DataFrame(
        {
            "day": np.datetime64(first_day) + day_index,
            "merchant_index": merchant_index.astype(np.int32),
            "arrival_ms": interval * _INTERVAL_MS + rng.integers(_INTERVAL_MS, size=payment_count),
            "load": load[day_index, interval],
            "in_burst": burst_mask[day_index, merchant_index, interval],
        }
    )


def _compute_traffic(merchant: str, day: date, seed: int, scale: float) -> Floats:
    """Return the relative traffic of `merchant` in each interval of `day`, without bursts."""
    traits = _create_rng("traffic", merchant).standard_normal(len(_HOURLY_TRAFFIC) + 1)
    log_traffic = (
        np.log(_HOURLY_TRAFFIC * _WEEKDAY_TRAFFIC[day.weekday()])
        + _HOURLY_TRAFFIC_SIGMA * traits[1:]
        + _WEEKEND_TRAFFIC_SIGMA * traits[0] * (day.weekday() >= 5)
        + _DAILY_TRAFFIC_SIGMA * _create_rng("traffic", seed, merchant, day).standard_normal()
    )
    return np.repeat(np.exp(scale * log_traffic), _INTERVALS_PER_HOUR)


def _draw_burst_mask(merchant: str, day: date, seed: int, scale: float) -> np.ndarray:
    """Return a mask over the intervals of `day` that selects the burst of `merchant`, if any."""
    rng = _create_rng("burst", seed, merchant, day)
    intervals = np.arange(OPEN_DURATION_MS // _INTERVAL_MS)
    return (intervals == rng.choice(intervals)) & (rng.random() < scale * _BURST_PROBABILITY)


def assign_terminals(rng: np.random.Generator, payments: pl.DataFrame) -> pl.DataFrame:
    """Add a random `terminal` to `payments`, and sort each terminal's payments by arrival."""
    group = ["day", "merchant", "release"]
    terminal_count = (pl.len().over(group) // _PAYMENTS_PER_TERMINAL + 1).clip(
        _MIN_TERMINALS_PER_MERCHANT
    )
    terminal = (terminal_count * pl.Series(rng.random(len(payments)))).cast(pl.Int64) + 1
    return payments.with_columns(terminal=terminal).sort(
        *group, "terminal", "arrival_ms", maintain_order=True
    )


class RandomEffects:
    """The offsets of each row of `payments`, which comes from `assign_terminals`."""

    def __init__(self, payments: pl.DataFrame, seed: int, scale: float) -> None:
        payments = payments.with_columns(hour=pl.col("arrival_ms") // 3_600_000)
        self._day_angles = 2 * np.pi * payments["arrival_ms"].to_numpy() / OPEN_DURATION_MS
        self._scale = scale
        self._group_indices: dict[str, Int64s] = {}
        self._offsets: dict[str, Floats] = {}
        for name, effect in _EFFECTS.items():
            keys = payments.select(effect.columns)
            groups = keys.unique(maintain_order=True)
            indexed = keys.join(groups.with_row_index(), effect.columns, maintain_order="left")
            effect_seed = seed if effect.depends_on_seed else None
            self._group_indices[name] = indexed["index"].to_numpy()
            self._offsets[name] = scale * _draw_normals(
                ((name, effect_seed, group) for group in groups.iter_rows()), _OFFSET_COUNT
            )
            if "in_burst" in effect.columns:
                self._offsets[name] *= groups["in_burst"].to_numpy()[:, None]
        self.terminal_latency_factors = np.exp(
            _TERMINAL_LATENCY_SIGMA * self._get_offsets("terminal", _LATENCY_INDEX)
        )
        self.remote_latency_factors = payments["load"].to_numpy() ** _LOAD_EXPONENT * np.exp(
            _DAILY_LATENCY_SIGMA * self._get_offsets("day", _LATENCY_INDEX)
        )

    def _get_offsets(self, effect: str, index: int, rows: Int64s | slice = slice(None)) -> Floats:
        return self._offsets[effect][self._group_indices[effect][rows], index]

    def compute_odds_ratios(self, branch_index: int, trait: str | None, rows: Int64s) -> Floats:
        """Return the factor on the odds of branch `branch_index` for each payment in `rows`."""
        phase = _create_rng("phase", branch_index).uniform(0, 2 * np.pi)
        log_ratios = self._scale * _DAILY_CYCLE_AMPLITUDE * np.sin(self._day_angles[rows] + phase)
        for name, effect in _EFFECTS.items():
            is_external = trait in _EXTERNAL_TRAITS and "merchant" not in effect.columns
            sigma = effect.sigma * (_EXTERNAL_FACTOR if is_external else 1)
            log_ratios += sigma * self._get_offsets(name, _FIRST_BRANCH_INDEX + branch_index, rows)
        return np.exp(log_ratios)

    def compute_line_loss_rates(self) -> Floats:
        """Return each payment's probability of losing a line, log-normal by terminal and day."""
        normals = self._get_offsets("terminal_day", _LINE_LOSS_INDEX) / self._scale
        factors = np.exp(_LINE_LOSS_SIGMA * normals - _LINE_LOSS_SIGMA**2 / 2)
        return self._scale * _MEAN_LINE_LOSS_RATE * factors
