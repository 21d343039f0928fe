"""`logdiff learn`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from logdiff.cli.console import print_json, print_output
from logdiff.cli.input_options import INPUT_OPTIONS
from logdiff.cli.options import Json, SettingOverride, with_settings
from logdiff.cli.progress_bars import create_progress

if TYPE_CHECKING:
    from logdiff.settings import Settings

_LEARN_OPTIONS = (
    SettingOverride(
        "--score",
        "learn.score",
        "State-merging criterion: auto, support, alergia, likelihood, aic, kl, "
        "edsm, overlap, overlap4logs, mse or ktails. [default: auto]",
        metavar="NAME",
    ),
    SettingOverride(
        "--significance",
        "learn.significance",
        "Significance level of the score's statistical tests.",
        float,
        "LEVEL",
    ),
    SettingOverride(
        "--history",
        "learn.history",
        "Merge states only if this many preceding events are equal.",
        int,
        "N",
    ),
    SettingOverride(
        "--tail",
        "learn.tail",
        "Number of following events over which states are compared.",
        int,
        "K",
    ),
    SettingOverride(
        "--concurrency",
        "learn.concurrency",
        "Detection of concurrent events: auto, off, strict or loose.",
        str,
        "KIND",
    ),
    SettingOverride(
        "--order",
        "learn.order",
        "Order in which blue states are merged: largest, shallowest or best.",
        str,
        "NAME",
    ),
    SettingOverride(
        "--extend/--no-extend",
        "learn.extend",
        "Colour a blue state red as soon as it has no valid merge.",
        bool,
    ),
    SettingOverride(
        "--final-red/--no-final-red",
        "learn.final_red",
        "Reject merges that add a transition to a red state.",
        bool,
    ),
    SettingOverride(
        "--lower-bound", "learn.lower_bound", "Minimum score of a merge.", float, "SCORE"
    ),
    SettingOverride(
        "--sink-count",
        "learn.sink_count",
        "States that fewer traces reach are sinks, and are not merged.",
        int,
        "N",
    ),
    SettingOverride(
        "--merge-sinks/--keep-sinks", "learn.merge_sinks", "Merge all sinks into one state.", bool
    ),
    SettingOverride(
        "--state-count",
        "learn.state_count",
        "States with fewer visits are excluded from the tests.",
        int,
        "N",
    ),
    SettingOverride(
        "--symbol-count",
        "learn.symbol_count",
        "Transitions with a lower count are pooled in the tests.",
        int,
        "N",
    ),
)


@with_settings(*_LEARN_OPTIONS, *INPUT_OPTIONS)
def learn_model(
    settings: Settings,
    inputs: Annotated[
        list[str], typer.Argument(metavar="INPUT...", help="Log files, directories or globs.")
    ],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The .json or .dot file to write.")],
    negative: Annotated[
        list[str] | None, typer.Option(metavar="INPUT", help="Traces that the model must reject.")
    ] = None,
    json: Json = False,
) -> None:
    """Learn a specification from logs, for `diff` and `compare`."""
    from logdiff.api.learn import learn

    specification = learn(
        inputs, out=out, negative=negative or None, config=settings, progress=create_progress()
    )
    automaton, rate = specification.automaton, specification.false_alarm_rate
    trace_count = int(automaton.final_counts.sum())
    pairs = specification.concurrency.pairs
    if json:
        sizes = {"states": automaton.states, "transitions": automaton.transitions}
        statistics = {"false_alarm_rate": rate, "concurrent": pairs}
        print_json({"model": str(out), "traces": trace_count, **sizes, **statistics})
        return
    print_output(
        f"Wrote {out}: {automaton.states:,} states and {automaton.transitions:,} transitions."
    )
    if rate is not None:
        print_output(
            f"It accepts all {trace_count:,} traces; of held-out ones, {rate:.2%} deviate."
        )
    if pairs:
        first, second = pairs[0]
        other_pairs = (
            f", and so may other events ({len(pairs):,} pairs in all)" if pairs[1:] else ""
        )
        print_output(f'"{first}" and "{second}" may come in either order{other_pairs}.')
