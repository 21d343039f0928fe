"""A small process of its own, so that findings are not tested on the simulator alone."""

import random

import polars as pl

from logdiff.learning import learn_baseline
from logdiff.settings import load_settings
from logdiff.stages.runs.evaluate import RunReference, evaluate_run
from logdiff.stages.runs.observed_buckets import MemoryBuckets
from logdiff.stages.runs.run_output import RunKey
from logdiff.store.tables.runs import FINDINGS
from logdiff.traces import Traces

RUN_KEY = RunKey(run_id="run", workflow="diff", reference="before", observed="after")


def generate_order(rng, refused=0.05, gift=0.03, retry=0.15):
    events = ["open", rng.choices(["web", "app", "phone"], [6, 3, 1])[0], "basket"]
    if rng.random() < 0.3:
        events += ["coupon", "discount"]
    if rng.random() < gift:
        events += ["gift note", "gift wrap"]
    events += ["address", "stock", "tax", "verify"]
    events += rng.choices(
        [["password", "code"], ["passkey"], ["link sent", "link used"]], [6, 3, 1]
    )[0]
    events += ["verified", "charge"]
    while rng.random() < retry:
        events += ["timeout", "charge"]
    if rng.random() < refused:
        return [*events, "answer", "no funds", "mail", "refused"]
    return [*events, "answer", "reserve", "mail", "shipped"]


def generate_orders(size, seed, *changes, merchant="shop", slow=None, **rates):
    """Each change is (share, function of events); `slow` multiplies the time before an event."""
    rng, rows = random.Random(seed), []
    for number in range(size):
        events = generate_order(rng, **rates)
        for share, change in changes:
            if rng.random() < share:
                events = change(events)
        gaps = [rng.lognormvariate(5, 0.5) * (slow or {}).get(event, 1) for event in events]
        rows.append((f"{merchant}-{seed}-{number}", events, [0.0, *gaps[1:]], merchant, events[-1]))
    return pl.DataFrame(
        rows, ["trace_id", "events", "gaps_ms", "merchant", "outcome"], orient="row"
    )


def build_replacement(old, new):
    """A change that rewrites the first run of events `old`, both given as text with commas."""

    def replace_events(events):
        text = f",{','.join(events)},".replace(f",{old},", f",{new}," if new else ",", 1)
        return text.strip(",").split(",")

    return replace_events


def evaluate_tables(
    reference,
    observed,
    *,
    baseline=None,
    run_count=1,
    is_coverage=False,
    mined_rules=(),
    require=(),
    bucket_count=1,
    **options,
):
    """Return the run's output. Each side is `Traces` or a table with lists of `events`."""
    overrides = {f"findings.{key}": value for key, value in options.items()}
    settings = load_settings(None, overrides | {"rules.require": require})
    reference, observed = (
        Traces.from_lists(side) if isinstance(side, pl.DataFrame) else side
        for side in (reference, observed)
    )
    baseline = baseline or learn_baseline(reference.complete().variants, settings.learn)
    prepared = RunReference.build(
        reference, baseline.specification, settings, mined_rules, is_coverage=is_coverage
    )
    buckets = [observed.filter(pl.col("variant") % bucket_count == i) for i in range(bucket_count)]
    observed = MemoryBuckets(buckets, baseline.specification, prepared.settings)
    return evaluate_run(RUN_KEY, prepared, observed, baseline, run_count=run_count)


def list_raised(*arguments, **options):
    return evaluate_tables(*arguments, **options).rows[FINDINGS].filter("raised").to_dicts()
