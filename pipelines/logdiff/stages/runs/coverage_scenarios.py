"""The scenarios that would close the gaps of a coverage run."""

from functools import partial
from typing import Any

import polars as pl

from logdiff.formatting import format_after, quote_name
from logdiff.learning import learn_specification
from logdiff.learning.baseline import learn_with_same_settings
from logdiff.settings import Settings
from logdiff.settings.learn import Score
from logdiff.stages.runs.model_registry import RegisteredModel
from logdiff.stages.runs.run_output import RunOutput
from logdiff.store.tables.scenarios import SCENARIOS
from logdiff.testgen.scenarios import Scenario, choose_scenarios
from logdiff.traces import Traces


def add_scenarios(
    output: RunOutput, model: RegisteredModel, observed: Traces, settings: Settings
) -> RunOutput:
    """Add the run's rows of `scenarios`. They change no verdict."""
    specification, live, run = model.specification, observed.complete(), output.statistics
    # An `mse` model needs durations, so it cannot be relearned from variants.
    if specification.reference is None or not len(live) or settings.learn.score == Score.MSE:
        return output
    scenarios = choose_scenarios(
        specification,
        specification.reference,
        live.variants,
        settings.workflows.scenarios,
        learn=partial(learn_specification, options=settings.learn),
        learn_quickly=partial(learn_with_same_settings, specification),
    )
    covered_count = len(live) - (run.deviating_traces or 0) - run.unaligned_traces
    rows = pl.DataFrame([_build_row(scenario, live) for scenario in scenarios], SCENARIOS.schema)
    rows = rows.with_columns(
        run_id=pl.lit(output.key.run_id),
        rank=pl.int_range(pl.len()) + 1,
        gain=pl.col("gain_traces") / len(live),
        coverage=(covered_count + pl.col("gain_traces").cum_sum()) / len(live),
        test_release=pl.lit(model.window.value, pl.String),
        test_day=model.window.days[-1],
    )
    return output.add_rows(SCENARIOS, rows)


def _build_row(scenario: Scenario, live: Traces) -> dict[str, Any]:
    events, step = live.variants[scenario.variant], scenario.untested_step
    example = live.table.filter(variant=scenario.variant).select(
        "trace_id", "outcome", "file", "line"
    )
    step_name = quote_name(events[step]) if step < len(events) else "Ending"
    return example.sort("trace_id").row(0, named=True) | {
        "scenario_id": f"{int(live.variants.ids[scenario.variant]) % 2**48:012x}",
        "summary": f"{step_name} {format_after(events[step - 1] if step else None)}",
        "gain_traces": scenario.gain,
        "events": list(events),
        "untested_step": step + 1,
    }
