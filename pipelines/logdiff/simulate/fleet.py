"""Draws the merchant, release and time of each payment, and runs it through the terminal's flow."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, time
from hashlib import blake2b

import numpy as np
import polars as pl

from logdiff.arrays import Bools, Floats, Int32s, compute_offsets
from logdiff.errors import ConfigError
from logdiff.simulate.card import open_payment, read_card
from logdiff.simulate.changes import Change, Truth
from logdiff.simulate.closing import close_payment
from logdiff.simulate.holder import check_restrictions, make_offers, verify_holder
from logdiff.simulate.host import authorize_payment
from logdiff.simulate.messages import get_event_name
from logdiff.simulate.payment import PAYMENT_TYPES, Facts
from logdiff.simulate.simulation import Simulation
from logdiff.simulate.terminals import OUTCOMES, MerchantTraits, Terminals
from logdiff.simulate.variation import (
    MAX_VARIATION,
    OPEN_DURATION_MS,
    RandomEffects,
    assign_terminals,
    draw_arrivals,
)
from logdiff.traces import Completeness

type WeightedNames = Sequence[str] | Mapping[str, float]

FIRST_DAY = date(2026, 3, 2)
_FLOW = (
    *(open_payment, read_card, make_offers, check_restrictions),
    *(verify_holder, authorize_payment, close_payment),
)
_PAYMENTS_PER_BLOCK = 50_000
_PAYMENTS_PER_TERMINAL = 1_500
_OPENING_TIME = time(6)
_MAX_TRUNCATED_LINE_COUNT = 5


def generate_merchant_names(count: int) -> list[str]:
    """Return the names of `count` merchants."""
    return [f"shop-{number:04d}" for number in range(1, count + 1)]


def simulate(
    traces: int,
    *,
    seed: int = 0,
    environment: str = "live",
    merchants: int | WeightedNames = 40,
    releases: str | WeightedNames = "4.9.0",
    first_day: date = FIRST_DAY,
    days: int = 1,
    changes: Sequence[Change] = (),
    dropped_lines: float = 0.0,
    variation: float = 0.0,
) -> Simulation:
    """Simulate `traces` payments; equal arguments give equal payments.

    `merchants` and `releases` are equally likely names, or names with weights. An integer
    `merchants` generates that many names, with decreasing weights. The test environment has one
    merchant, `test-lab`. `dropped_lines` is the fraction of lines lost at random, never a first or
    last one. `variation` scales the differences between hours, days and terminals: 0 makes payments
    independent, and 1 models a production fleet.
    """
    if environment not in ("live", "test"):
        raise ConfigError(f"the environment is {environment!r}; choose live or test.")
    for name, value, minimum in (("traces", traces, 1), ("days", days, 1), ("seed", seed, 0)):
        if value < minimum:
            raise ConfigError(f"{name} is {value}; it must be at least {minimum}.")
    if not 0 <= dropped_lines < 1:
        raise ConfigError(f"dropped_lines is {dropped_lines}; it must be in [0, 1).")
    if not 0 <= variation <= MAX_VARIATION:
        raise ConfigError(f"variation is {variation}; choose a value from 0 to {MAX_VARIATION:g}.")
    if isinstance(merchants, int):
        merchants = {
            name: rank**-0.5 for rank, name in enumerate(generate_merchant_names(merchants), 1)
        }
    is_test = environment == "test"
    merchant_weights = _parse_weights("merchants", ["test-lab"] if is_test else merchants)
    release_weights = _parse_weights("releases", releases)
    digest = blake2b(
        repr((seed, is_test, first_day, merchant_weights, release_weights)).encode(), digest_size=5
    ).digest()
    rng = np.random.default_rng(list(digest))
    if variation:
        arrivals = draw_arrivals(rng, traces, merchant_weights, first_day, days, seed, variation)
        table = assign_terminals(
            rng, _draw_details(rng, arrivals, merchant_weights, release_weights)
        )
    else:
        arrivals = _draw_uniform_arrivals(rng, traces, merchant_weights, first_day, days)
        table = _draw_details(rng, arrivals, merchant_weights, release_weights)
    traits = MerchantTraits(list(merchant_weights))
    blocks = [
        _simulate_block(
            rng,
            traits,
            rows,
            is_test,
            changes,
            dropped_lines,
            RandomEffects(rows, seed, variation) if variation else None,
        )
        for rows in table.iter_slices(_PAYMENTS_PER_BLOCK)
    ]
    number = pl.int_range(pl.len()).cast(pl.String).str.zfill(7)
    schedule = _schedule_by_arrival if variation else _schedule_evenly
    table = schedule(pl.concat(block.table for block in blocks)).with_columns(
        trace_id=pl.lit(f"T{int.from_bytes(digest) % 10**9:09d}X") + number,
        environment=pl.lit(environment),
    )
    return _assemble_simulation(table, blocks, changes)


def _parse_weights(parameter_name: str, given: str | WeightedNames) -> dict[str, float]:
    """Convert `given`, the argument `parameter_name`, to a weight per name."""
    names = [given] if isinstance(given, str) else given
    weights = dict(names) if isinstance(names, Mapping) else dict.fromkeys(names, 1.0)
    if not any(weights.values()) or min(weights.values()) < 0:
        raise ConfigError(
            f"{parameter_name} needs a name with a positive weight, and no negative weight."
        )
    return weights


def _draw_indices(rng: np.random.Generator, weights: Mapping[str, float], count: int) -> Int32s:
    """Draw `count` indices into `weights`, each with a probability proportional to its weight."""
    values = np.fromiter(weights.values(), float)
    return rng.choice(len(values), count, p=values / values.sum()).astype(np.int32)


def _draw_uniform_arrivals(
    rng: np.random.Generator,
    payment_count: int,
    merchant_weights: Mapping[str, float],
    first_day: date,
    day_count: int,
) -> pl.DataFrame:
    """Draw the `day` and the `merchant_index` of `payment_count` payments independently."""
    merchant_index = _draw_indices(rng, merchant_weights, payment_count)
    day = np.datetime64(first_day) + rng.integers(day_count, size=payment_count)
    return pl.DataFrame({"day": day, "merchant_index": merchant_index})


def _draw_details(
    rng: np.random.Generator,
    arrivals: pl.DataFrame,
    merchant_weights: Mapping[str, float],
    release_weights: Mapping[str, float],
) -> pl.DataFrame:
    """Add `merchant`, `release` and `amount` to `arrivals`; sort by day, merchant and release."""
    count = len(arrivals)
    return arrivals.with_columns(
        merchant=pl.Series(list(merchant_weights)).gather(arrivals["merchant_index"]),
        release=pl.Series(list(release_weights)).gather(_draw_indices(rng, release_weights, count)),
        amount=rng.lognormal(7.6, 0.9, count).astype(np.int64) + 50,
    ).sort("day", "merchant", "release", maintain_order=True)


@dataclass(frozen=True)
class _PaymentBlock:
    table: pl.DataFrame
    codes: np.ndarray
    gaps_ms: np.ndarray
    templates: tuple[str, ...]
    affected_masks: list[Bools]
    changed_templates: list[set[str]]


def _simulate_block(
    rng: np.random.Generator,
    merchants: MerchantTraits,
    table: pl.DataFrame,
    is_test: bool,
    changes: Sequence[Change],
    dropped_lines: float,
    effects: RandomEffects | None,
) -> _PaymentBlock:
    """Run the payments of `table` through the flow, and add their lengths and outcomes."""
    scopes = [(change, _build_scope_mask(table, change)) for change in changes]
    terminals = Terminals(
        rng, merchants, table["merchant_index"].to_numpy(), is_test, scopes, effects
    )
    facts: Facts = defaultdict(lambda: ~terminals.all)
    for stage in _FLOW:
        stage(terminals, facts)
    truncated_mask = terminals.plant_change(
        "lost_endings", terminals.all, *(f"Final status : {name}" for name in OUTCOMES)
    )
    codes, gaps, lengths = terminals.collect_events()
    offsets = compute_offsets(lengths)
    gaps[offsets[:-1]] = 0
    if truncated_mask.any() or dropped_lines or effects:
        loss_rates = dropped_lines + (
            np.repeat(effects.compute_line_loss_rates(), lengths) if effects else 0
        )
        codes, gaps, offsets = _drop_lines(rng, codes, gaps, offsets, truncated_mask, loss_rates)
    payment_type = np.select([facts[name] for name in PAYMENT_TYPES], range(3), 3)
    table = table.with_columns(
        length=np.diff(offsets),
        duration_ms=np.add.reduceat(gaps, offsets[:-1]).astype(np.int64),
        outcome=pl.Series([*OUTCOMES, None]).gather(
            np.where(truncated_mask, len(OUTCOMES), terminals.outcome)
        ),
        completeness=pl.Series([Completeness.COMPLETE.value, Completeness.INCOMPLETE.value]).gather(
            truncated_mask.astype(np.int8)
        ),
        payment_type=pl.Series([*PAYMENT_TYPES, "none"]).gather(payment_type),
    )
    return _PaymentBlock(
        table,
        codes,
        gaps,
        tuple(terminals.templates),
        terminals.affected_masks,
        terminals.changed_templates,
    )


def _build_scope_mask(table: pl.DataFrame, change: Change) -> Bools:
    """Return the rows of `table` that match the release, merchant and days of `change`."""
    scope_mask = table["day"].is_between(change.first_day or date.min, change.last_day or date.max)
    for column, value in (("release", change.release), ("merchant", change.merchant)):
        if value is not None:
            scope_mask &= table[column] == value
    return scope_mask.to_numpy()


def _drop_lines(
    rng: np.random.Generator,
    codes: np.ndarray,
    gaps: np.ndarray,
    offsets: np.ndarray,
    truncated_mask: Bools,
    loss_rate: float | Floats,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Drop the last lines of `truncated_mask`, and `loss_rate` of the lines inside a payment."""
    keep_mask = rng.random(len(codes)) >= loss_rate
    keep_mask[offsets[:-1]] = keep_mask[offsets[:-1] + 1] = keep_mask[offsets[1:] - 1] = True
    truncated_counts = (
        rng.integers(1, _MAX_TRUNCATED_LINE_COUNT + 1, len(truncated_mask)) * truncated_mask
    )
    for distance_from_end in range(1, _MAX_TRUNCATED_LINE_COUNT + 1):
        keep_mask[offsets[1:][truncated_counts >= distance_from_end] - distance_from_end] = False
    offsets = compute_offsets(np.add.reduceat(keep_mask, offsets[:-1], dtype=np.int64))
    gaps = np.diff(np.cumsum(gaps, dtype=np.float64)[keep_mask], prepend=0).astype(np.float32)
    gaps[offsets[:-1]] = 0
    return codes[keep_mask], gaps, offsets


def _schedule_evenly(table: pl.DataFrame) -> pl.DataFrame:
    """Assign `table` to terminals, and space each terminal's payments over the opening hours."""
    group_columns = ["day", "merchant", "release"]
    terminal, payment_index, duration_ms = (
        [*group_columns, "terminal"],
        pl.int_range(pl.len()),
        pl.col("duration_ms"),
    )
    idle_ms = ((OPEN_DURATION_MS - duration_ms.sum()) // pl.len()).clip(1000)
    start_ms = (duration_ms.cum_sum() - duration_ms + payment_index * idle_ms + idle_ms // 2).over(
        terminal
    )
    return table.with_columns(
        terminal=payment_index.over(group_columns) // _PAYMENTS_PER_TERMINAL + 1
    ).with_columns(started_at=_compute_start_time(start_ms))


def _schedule_by_arrival(payments: pl.DataFrame) -> pl.DataFrame:
    """Start each of `payments` on arrival, or a second after its terminal's previous one ends."""
    service_ms = pl.col("duration_ms") + 1000
    previous_ms = service_ms.cum_sum() - service_ms
    # Lindley's recursion for a first-in, first-out queue, in closed form.
    start_ms = previous_ms + (pl.col("arrival_ms") - previous_ms).cum_max()
    return payments.with_columns(
        started_at=_compute_start_time(start_ms.over("day", "merchant", "release", "terminal"))
    ).drop("arrival_ms")


def _compute_start_time(start_ms: pl.Expr) -> pl.Expr:
    """Convert `start_ms`, counted from the opening time of the row's day, to a timestamp."""
    opening = pl.col("day").dt.combine(_OPENING_TIME, "us").dt.replace_time_zone("UTC")
    return opening + pl.duration(milliseconds=start_ms)


def _assemble_simulation(
    table: pl.DataFrame, blocks: Sequence[_PaymentBlock], changes: Sequence[Change]
) -> Simulation:
    """Concatenate `blocks`, and record the traces that each of `changes` affected."""
    truth = tuple(
        Truth(
            change,
            tuple(sorted(map(get_event_name, blocks[0].changed_templates[index]))),
            tuple(
                table["trace_id"].filter(np.concatenate([b.affected_masks[index] for b in blocks]))
            ),
        )
        for index, change in enumerate(changes)
    )
    return Simulation(
        payments=table.drop("merchant_index", "length"),
        templates=blocks[0].templates,
        codes=np.concatenate([block.codes for block in blocks]),
        gaps_ms=np.concatenate([block.gaps_ms for block in blocks]),
        offsets=compute_offsets(table["length"].to_numpy()),
        truth=truth,
    )
