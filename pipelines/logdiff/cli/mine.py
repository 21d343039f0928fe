"""`logdiff mine`."""

from typing import TYPE_CHECKING, Annotated

import typer

from logdiff.cli.console import print_json, print_message, print_output
from logdiff.cli.input_options import INPUT_OPTIONS, Inputs
from logdiff.cli.options import Json, SettingOverride, with_settings
from logdiff.cli.progress_bars import create_progress

if TYPE_CHECKING:
    from logdiff.settings import Settings

_DEFAULT_RULE_COUNT = 30
_RULE_OPTIONS = (
    SettingOverride(
        "--confidence",
        "rules.confidence",
        "Minimum confidence of a reported rule, from 0 to 1. [default: 0.9]",
        float,
        "SHARE",
    ),
    SettingOverride(
        "--support", "rules.support", "Minimum support of a reported rule. [default: 1]", int, "N"
    ),
    SettingOverride(
        "--group-by",
        "rules.bayspec.group_by",
        "For bayspec: learn one network for each value of this attribute.",
        str,
        "NAME",
    ),
    SettingOverride(
        "--merging",
        "rules.bayspec.merging",
        "For bayspec: how paths are merged, metric or comparison. [default: comparison]",
        metavar="KIND",
    ),
    SettingOverride(
        "--min-likelihood",
        "rules.bayspec.min_likelihood",
        "For bayspec: minimum mean probability of a path's steps. [default: 0.85]",
        float,
        "SHARE",
    ),
)


@with_settings(*_RULE_OPTIONS, *INPUT_OPTIONS)
def mine_rules(
    settings: Settings,
    inputs: Inputs,
    template: Annotated[
        str,
        typer.Option(
            metavar="NAME|EXPRESSION",
            help="The rule template: response, alternating, precedence or another name; a "
            "timed regular expression such as '[^P]*.(<P.[^S]*.S>.[^P]*)*'; or bayspec.",
        ),
    ] = "response",
    within: Annotated[
        str | None,
        typer.Option(
            metavar="TIME", help="A deadline such as 3s. [default: learned for each rule]"
        ),
    ] = None,
    keep_implied: Annotated[
        bool, typer.Option("--keep-implied", help="Also list rules that follow from others.")
    ] = False,
    top: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="Number of rules to print. [default: 30; with --json, all]"
        ),
    ] = None,
    json: Json = False,
) -> None:
    """Mine the temporal rules that logs satisfy, most informative first."""
    from logdiff.api.mine import mine

    rules = mine(
        inputs,
        template,
        config=settings,
        within=within,
        keep_implied=keep_implied,
        progress=create_progress(),
    )
    top_rules = rules.head(top or (rules.height if json else _DEFAULT_RULE_COUNT))
    for rank, row in enumerate(top_rules.iter_rows(named=True), 1):
        if json:
            print_json(row)
        else:
            print_output(f"{rank:>3}. {row['sentence']}\n     {row['rule']}")
            print_output(f"     support {row['support']:,}, confidence {row['confidence']:.4g}")
    if not rules.height:
        print_message("No rule reaches the thresholds.")
    elif top_rules.height < rules.height:
        print_message(
            f"These are the first {top_rules.height:,} of {rules.height:,} rules; --top lists more."
        )
