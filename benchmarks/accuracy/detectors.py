"""The two detectors that every measure compares: logdiff, and Fisher's test on event pairs."""

from dataclasses import dataclass

import polars as pl
from scipy.stats import hypergeom

from logdiff.findings.untraced_errors import UntracedEvents
from logdiff.learning import Baseline, learn_baseline
from logdiff.parsing import read_traces
from logdiff.settings import Settings, load_settings
from logdiff.stages.runs.evaluate import RunReference, evaluate_run
from logdiff.stages.runs.run_output import RunKey
from logdiff.store.tables.runs import FINDING_TRACES, FINDINGS
from logdiff.traces import Traces

SETTINGS = Settings()
_RUN_KEY = RunKey(run_id="benchmark", workflow="diff", reference="", observed="")


@dataclass(frozen=True, eq=False)
class Detection:
    verdict: str
    findings: pl.DataFrame  # Raised or not.
    finding_traces: pl.DataFrame
    fisher_pairs: list[tuple[str, str]]  # The pairs that the baseline raises.

    @property
    def raised(self) -> pl.DataFrame:
        return self.findings.filter("raised")

    def covers(self, trace_ids: list[str]) -> bool:
        """Return whether a raised finding consists mostly of `trace_ids`."""
        members = self.finding_traces.join(self.raised, "finding_id", "semi")
        fractions = members.group_by("finding_id").agg(pl.col("trace_id").is_in(trace_ids).mean())
        return bool((fractions["trace_id"] > 0.5).any())


def learn_reference(reference: Traces) -> Baseline:
    return learn_baseline(reference.complete().variants, SETTINGS.learn)


def detect(
    reference: Traces,
    observed: Traces,
    baseline: Baseline | None = None,
    untraced: UntracedEvents | None = None,
) -> Detection:
    baseline = baseline or learn_reference(reference)
    prepared = RunReference.build(reference, baseline.specification, SETTINGS)
    output = evaluate_run(_RUN_KEY, prepared, observed, baseline, untraced=untraced)
    rows = output.rows
    return Detection(
        output.verdict, rows[FINDINGS], rows[FINDING_TRACES], run_fisher(reference, observed)
    )


def run_fisher(reference: Traces, observed: Traces) -> list[tuple[str, str]]:
    """Test each directly-follows pair, with Bonferroni's correction at the same alpha."""
    sides = [side.complete() for side in (reference, observed)]
    first, second = map(count_pairs, sides)
    pairs = first.join(second, ["source", "target"], "full", coalesce=True).fill_null(0)
    hits, totals = (
        pairs["traces_right"].to_numpy(),
        (pairs["traces"] + pairs["traces_right"]).to_numpy(),
    )
    arguments = (sum(map(len, sides)), totals, len(sides[1]))
    threshold = SETTINGS.findings.alpha / (2 * max(pairs.height, 1))
    is_raised = (hypergeom.sf(hits - 1, *arguments) <= threshold) | (
        hypergeom.cdf(hits, *arguments) <= threshold
    )
    return pairs.filter(is_raised).select("source", "target").rows()


def read_source(source: object, **options: object) -> Traces:
    (reading,) = read_traces(
        [source], load_settings(None, {f"input.{k}": v for k, v in options.items()})
    )
    return reading.traces


def count_pairs(traces: Traces) -> pl.DataFrame:
    events = traces.variants.to_lists()
    frame = pl.DataFrame({"events": events, "traces": traces.variants.counts}).with_row_index()
    pairs = frame.select(
        "index",
        "traces",
        source=pl.concat_list(pl.lit(""), "events"),
        target=pl.concat_list("events", pl.lit("")),
    )
    return (
        pairs.explode("source", "target")
        .unique()
        .group_by("source", "target")
        .agg(pl.col("traces").sum())
    )
