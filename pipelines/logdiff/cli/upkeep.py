"""`logdiff upkeep`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from logdiff.cli.console import print_json, print_output
from logdiff.cli.options import STORE_OPTION, Json, SettingOverride, with_settings

if TYPE_CHECKING:
    from logdiff.settings import Settings

_KEEP_TRACES_OPTION = SettingOverride(
    "--keep-trace-days",
    "upkeep.keep_trace_days",
    "Delete traces that are older than N days.",
    int,
    "N",
)
_KEEP_RUNS_OPTION = SettingOverride(
    "--keep-run-days", "upkeep.keep_run_days", "Delete runs that are older than N days.", int, "N"
)
_FORGET_HELP = "Only delete all data of this merchant, permanently."


@with_settings(STORE_OPTION, _KEEP_TRACES_OPTION, _KEEP_RUNS_OPTION)
def maintain_store(
    settings: Settings,
    forget_merchant: Annotated[str | None, typer.Option(metavar="NAME", help=_FORGET_HELP)] = None,
    json: Json = False,
) -> None:
    """Apply retention, compact the store, and delete the files that nothing needs."""
    from logdiff.api import upkeep

    if forget_merchant is None:
        counts, heading = asdict(upkeep.upkeep(config=settings)), "Upkeep is done."
    else:
        counts = asdict(upkeep.forget_merchant(forget_merchant, config=settings))
        outcome = "Deleted" if any(counts.values()) else "The store holds nothing of"
        heading = f"{outcome} the merchant {forget_merchant}."
    if json:
        print_json(counts)
    else:
        print_output(
            "\n".join([heading, *(f"{n:>10,} {k.replace('_', ' ')}" for k, n in counts.items())])
        )
