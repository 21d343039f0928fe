"""`logdiff traces`."""

import sys
from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import typer

from logdiff.cli.console import print_message, print_output
from logdiff.cli.input_options import INPUT_OPTIONS, Inputs
from logdiff.cli.options import STORE_OPTION, Json, with_settings
from logdiff.cli.progress_bars import create_progress

if TYPE_CHECKING:
    from logdiff.api.preview import ParseResult
    from logdiff.settings import Settings

_MAX_TRACES, _MAX_STEPS, _MAX_EVENTS, _MAX_CODES = 3, 25, 30, 10
_MAX_LINE_LENGTH = 160


@with_settings(STORE_OPTION, *INPUT_OPTIONS)
def preview_traces(
    settings: Settings,
    inputs: Inputs,
    show_all: Annotated[
        bool, typer.Option("--all", help="List every event, without truncation.")
    ] = False,
    json: Json = False,
) -> None:
    """Show how logs are read: their traces, their events, and what was rejected.

    Nothing is stored. With --json, every trace is printed.
    """
    from logdiff.api.preview import describe_causes, iter_trace_json, read_preview
    from logdiff.formatting import format_count

    parsed = read_preview(inputs, settings, create_progress(), sample_messages=not json)
    print_summary = print_message if json else print_output
    counts = parsed.traces.table["completeness"].value_counts().sort("completeness").iter_rows()
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in counts)
    print_summary(f"{parsed.label}: {parsed.accounting}.")
    print_summary(
        f"{format_count(len(parsed.traces), 'trace')} ({kinds or 'none'}), "
        f"{format_count(len(parsed.traces.variants), 'variant')}, "
        f"{format_count(parsed.events.height, 'distinct event')}."
    )
    for cause in describe_causes(parsed.rejected):
        print_summary(f"Rejected: {cause}.")
    for note in parsed.notes:
        print_summary(f"Note: {note}")
    if json:
        sys.stdout.writelines(iter_trace_json(parsed.traces))
        return
    _print_traces(parsed)
    _print_events(parsed, show_all)
    _print_codes(parsed, show_all)


def _print_traces(parsed: ParseResult) -> None:
    """Print one trace of each of the most frequent variants of `parsed`."""
    variants, table = parsed.traces.variants, parsed.traces.table
    for variant in (-variants.counts).argsort(kind="stable")[:_MAX_TRACES]:
        trace = table.filter(variant=int(variant)).row(0, named=True)
        keys = ("completeness", "started_at", "merchant", "release", "outcome", "attributes")
        attributes = ", ".join(
            f"{key} {trace[key]}" if key in keys[2:5] else str(trace[key])
            for key in keys
            if trace[key] is not None
        )
        print_output(
            f"\nTrace {trace['trace_id']}, one of {variants.counts[variant]:,} with these events"
        )
        print_output(_truncate_line(f"  ({attributes})"))
        steps = [(name, len(list(run))) for name, run in groupby(variants[variant])]
        for name, repeats in steps[:_MAX_STEPS]:
            print_output(_truncate_line(f"  {name}") + (f"  (x{repeats:,})" if repeats > 1 else ""))
        if len(steps) > _MAX_STEPS:
            print_output(f"  … and {sum(repeats for _, repeats in steps[_MAX_STEPS:]):,} more")


def _print_events(parsed: ParseResult, show_all: bool) -> None:
    events = parsed.events if show_all else parsed.events.head(_MAX_EVENTS)
    if events.height:
        print_output("\nEvents")
    for name, count in events.select("name", "count").iter_rows():
        line = f"{count:>11,}  {name}"
        print_output(line if show_all else _truncate_line(line))
    if omitted_count := parsed.events.height - events.height:
        print_output(f"{'':>11}  … and {omitted_count:,} more; --all lists them.")


def _print_codes(parsed: ParseResult, show_all: bool) -> None:
    from logdiff.api.preview import find_code_candidates

    if codes := find_code_candidates(parsed):
        print_output("\nMasked values that are so few that they may be codes worth keeping")
    for code in codes if show_all else codes[:_MAX_CODES]:
        print_output(_truncate_line(f"  {code.event}"))
        print_output(f"      {', '.join(code.values)}:  --keep '{code.pattern}'")


def _truncate_line(line: str) -> str:
    return line if len(line) <= _MAX_LINE_LENGTH else line[: _MAX_LINE_LENGTH - 1] + "…"
