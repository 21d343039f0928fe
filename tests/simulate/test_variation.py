from datetime import date

import numpy as np
import polars as pl
import pytest

from logdiff.errors import ConfigError
from logdiff.simulate import Change, simulate


@pytest.fixture(scope="module")
def varying():
    return simulate(60_000, days=14, merchants=20, variation=1)


@pytest.fixture(scope="module")
def independent():
    return simulate(60_000, days=14, merchants=20)


def compute_dispersion(payments, indicator, *group):
    """Return Pearson's dispersion of `indicator` between the groups of each merchant."""
    rate = indicator.mean().over("merchant")
    cells = (
        payments.with_columns(residual=indicator - rate, variance=rate * (1 - rate))
        .group_by("merchant", *group)
        .agg(statistic=pl.col("residual").sum() ** 2 / pl.col("variance").sum())
    )
    return cells["statistic"].sum() / (len(cells) - payments["merchant"].n_unique())


@pytest.mark.parametrize("group", ["day", "terminal", pl.col("started_at").dt.hour() // 2])
def test_branch_rate_with_variation_is_overdispersed(varying, group):
    is_tap = pl.col("payment_type") == "contactless"
    assert compute_dispersion(varying.payments, is_tap, group) > 1.4


def test_branch_rate_without_variation_is_binomial(independent):
    is_tap = pl.col("payment_type") == "contactless"
    assert compute_dispersion(independent.payments, is_tap, "day") == pytest.approx(1, abs=0.25)


def test_decline_rate_with_variation_keeps_its_mean(varying, independent):
    actual, expected = (s.payments["outcome"].eq("Declined").mean() for s in (varying, independent))
    assert actual == pytest.approx(expected, rel=0.15)


def test_traffic_with_variation_depends_on_weekday_and_hour(varying):
    start = varying.payments["started_at"].dt
    assert (start.weekday() == 6).sum() > 1.3 * (start.weekday() == 7).sum()
    assert (start.hour() == 12).sum() > 4 * (start.hour() == 6).sum()
    assert start.date().equals(varying.payments["day"])


def test_burst_multiplies_traffic_of_one_merchant(varying):
    bursts = varying.payments.group_by("day", "merchant").agg(pl.col("in_burst").mean())
    fractions = bursts["in_burst"].filter(bursts["in_burst"] > 0)
    assert 1 <= len(fractions) <= 15
    assert fractions.mean() > 5 / 48


def test_host_latency_with_variation_follows_load(varying):
    indices = np.flatnonzero(varying.codes == varying.templates.index("Host replied in {ms} ms"))
    load = varying.payments["load"].to_numpy()[np.searchsorted(varying.offsets, indices) - 1]
    slope, _ = np.polyfit(np.log(load), np.log(varying.gaps_ms[indices]), 1)
    assert slope == pytest.approx(0.25, abs=0.05)


def test_line_loss_with_variation_has_documented_rate(varying, independent):
    names = ("Starting EMV", "EMV started", "Magswipe opened", "Waiting for card", "Readers closed")

    def compute_loss_rate(simulation):
        codes = [simulation.templates.index(name) for name in names]
        return 1 - np.isin(simulation.codes, codes).sum() / (len(names) * len(simulation.payments))

    assert compute_loss_rate(independent) == 0
    assert compute_loss_rate(varying) == pytest.approx(1e-4, rel=0.5)


def test_terminal_with_variation_has_no_overlapping_payments(varying):
    end = pl.col("started_at") + pl.duration(milliseconds="duration_ms")
    previous_end = end.shift().over("day", "merchant", "release", "terminal")
    assert varying.payments.filter(pl.col("started_at") <= previous_end).is_empty()


def test_simulate_with_variation_is_reproducible_and_plants_changes(tmp_path):
    options = {"first_day": date(2026, 4, 1), "merchants": 2, "changes": [Change("new_line", 0.1)]}
    first, second = (simulate(1_000, variation=3, **options) for _ in range(2))
    assert first.payments.equals(second.payments)
    assert len(first.truth[0].trace_ids) == 100
    assert len(first.write(tmp_path)) >= 6


@pytest.mark.parametrize("variation", [-1, 4, float("nan")])
def test_simulate_with_variation_out_of_range_raises(variation):
    with pytest.raises(ConfigError, match="variation is"):
        simulate(10, variation=variation)
