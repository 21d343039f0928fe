"""`logdiff ingest`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from logdiff.cli.console import print_json, print_message, print_output
from logdiff.cli.input_options import INPUT_OPTIONS, Inputs
from logdiff.cli.options import STORE_OPTION, Json, with_settings
from logdiff.cli.progress_bars import create_progress

if TYPE_CHECKING:
    from logdiff.settings import Settings


@with_settings(STORE_OPTION, *INPUT_OPTIONS)
def ingest_logs(
    settings: Settings,
    inputs: Inputs,
    environment: Annotated[
        str | None,
        typer.Option(
            metavar="live|test",
            help="The environment of the logs. [default: each trace's `environment` "
            "attribute, else live]",
        ),
    ] = None,
    json: Json = False,
) -> None:
    """Add logs to the store, for the workflows.

    Resent, grown and late files are safe: each line counts once, on the day its trace began.
    """
    from logdiff.api.ingest import find_stale_batches, ingest

    name: Any = environment and environment.lower()  # `ingest` validates it.
    result = ingest(inputs, environment=name, config=settings, progress=create_progress())
    for note in result.notes:
        print_message(f"Note: {note}")
    if stale_batch_ids := find_stale_batches(result, settings.store):
        print_message(
            "Note: now stale, until the next `logdiff run` redoes them: "
            f"{', '.join(stale_batch_ids)}."
        )
    if json:
        totals = {"files": result.files, "days": result.days, "traces": result.traces}
        print_json(totals | asdict(result.accounting))
        return
    print_output(f"{result.files:,} file{'s' * (result.files != 1)}: {result.accounting}.")
    if result.traces:
        counts = ", ".join(f"{count:,} {kind}" for kind, count in sorted(result.traces.items()))
        days = [str(day) for day in result.days]
        period = (
            ", ".join(days) if len(days) < 4 else f"{len(days):,} days, {days[0]} to {days[-1]}"
        )
        print_output(
            f"Traces now stored for {period or 'no day, as the logs have no times'}: {counts}."
        )
    else:
        print_output("Nothing is new.")
    if result.accounting.rejected:
        print_output("The view rejected_lines has each rejected line and its cause.")
