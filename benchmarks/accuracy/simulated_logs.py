"""The simulator: days without a change, and planted changes."""

from collections import Counter
from datetime import date, timedelta

import numpy as np

from benchmarks.accuracy.detectors import detect, learn_reference
from benchmarks.measure import report_result
from logdiff.simulate import Change, generate_merchant_names, simulate

_FIRST_DAY = date(2026, 3, 2)
# The traces and days of the reference, and the traces of the observed day.
_SIZES = [
    (3_000, 1, 3_000),
    (17_300, 7, 3_000),
    (10_000, 1, 10_000),
    (20_000, 14, 10_000),
    (2_000, 1, 20_000),
]
_DAYS_PER_REFERENCE = 10
# The kinds of finding that describe each change rightly.
_PLANTED_KINDS = {
    "skipped_pin": {"skipped"},
    "fallback_path": {"added", "replaced"},
    "rename": {"renamed"},
    "reorder": {"moved"},
    "vanished_path": {"vanished"},
    "more_declines": {"shifted"},
    "slow_host": {"slower"},
}


def measure_unchanged_days(seed: int, day_count: int = 200) -> None:
    """Compare days that vary by hour, day and terminal with the days before them."""
    counts = Counter[str]()
    for index in range(day_count // _DAYS_PER_REFERENCE):
        reference_size, days, observed_size = _SIZES[index % len(_SIZES)]
        options = {"seed": seed + index, "variation": 1}
        reference = simulate(reference_size, first_day=_FIRST_DAY, days=days, **options).traces
        baseline = learn_reference(reference)
        for offset in range(days, days + _DAYS_PER_REFERENCE):
            options["seed"] += 1000
            observed = simulate(observed_size, first_day=_FIRST_DAY + timedelta(offset), **options)
            detection = detect(reference, observed.traces, baseline)
            counts.update(
                days=1, logdiff=detection.verdict != "pass", fisher=bool(detection.fisher_pairs)
            )
            for summary in detection.raised["summary"]:
                report_result(f"  false alarm, reference {index}, day {offset}", summary)
    figure = f"{counts['logdiff']} of {counts['days']}; Fisher {counts['fisher']}"
    report_result("unchanged simulated days, with variation, that do not pass", figure, "1 in 200")


def measure_other_merchants(seed: int, run_count: int = 40) -> None:
    """Give the same merchants other volumes, and every fourth time use other merchants."""
    counts, names = Counter[str](), generate_merchant_names(40)
    for index in range(run_count):
        rng, (reference_size, _, observed_size) = (
            np.random.default_rng(seed + index),
            _SIZES[index % len(_SIZES)],
        )
        merchants = (names[:20], names[20:]) if index % 4 == 3 else (names, names)
        sides = [
            simulate(
                size,
                seed=2 * (seed + index) + side,
                merchants=dict(zip(own, rng.dirichlet([0.5] * len(own)) + 1e-4, strict=True)),
            ).traces
            for side, (size, own) in enumerate(
                zip((reference_size, observed_size), merchants, strict=True)
            )
        ]
        detection = detect(*sides)
        counts.update(logdiff=detection.verdict != "pass", fisher=bool(detection.fisher_pairs))
        for summary in detection.raised["summary"]:
            report_result(f"  false alarm, run {index}", summary)
    report_result(
        "another mix of merchants: runs that do not pass",
        f"{counts['logdiff']} of {run_count}; Fisher {counts['fisher']}",
        "none",
    )


def measure_planted_changes(seed: int, seed_count: int = 5) -> None:
    """Plant each change alone and all together. Declines and the host's time always double."""
    for rate, variation in ((0.005, 0), (0.05, 0), (0.05, 1)):
        changes = [
            Change(kind, None if kind in ("more_declines", "slow_host") else rate)
            for kind in _PLANTED_KINDS
        ]
        counts = Counter[str]()
        for index in range(seed, seed + seed_count):
            reference = simulate(17_300, seed=2 * index, variation=variation).traces
            baseline = learn_reference(reference)
            for planted in [*([change] for change in changes), changes]:
                observed = simulate(
                    20_000, seed=2 * index + 1, changes=planted, variation=variation
                )
                findings = detect(reference, observed.traces, baseline).raised.to_dicts()
                matches = np.array(
                    [
                        [
                            f["kind"] in _PLANTED_KINDS[truth.change.kind]
                            and not set(f["events"]).isdisjoint(truth.events)
                            for f in findings
                        ]
                        for truth in observed.truth
                    ],
                    np.bool_,
                ).reshape(len(planted), len(findings))
                counts.update(
                    planted=len(planted),
                    once=int((matches.sum(1) == 1).sum()),
                    others=int((~matches.any(0)).sum()),
                )
                for change in np.array(planted)[matches.sum(1) != 1]:
                    report_result(
                        f"  not one finding, seed {index}, {len(planted)} planted", change.kind
                    )
                for finding in np.array(findings)[~matches.any(0)]:
                    report_result(
                        f"  not planted, seed {index}, {len(planted)} planted", finding["summary"]
                    )
        figure = (
            f"{counts['once']} of {counts['planted']} with one finding, {counts['others']} others"
        )
        report_result(
            f"changes in {rate:.1%} of simulated traces, variation {variation}", figure, "all, none"
        )
