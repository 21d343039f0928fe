"""`logdiff triage`."""

from typing import TYPE_CHECKING, Annotated

import typer

from logdiff.cli.console import print_json, print_message, print_output
from logdiff.cli.options import STORE_OPTION, Json, with_settings

if TYPE_CHECKING:
    from logdiff.settings import Settings

app = typer.Typer(help="List, accept and reopen findings.", no_args_is_help=True)

_SCOPE_HELP = (
    "Limit it to a workflow, or to one of its subjects, as in "
    "merchants:shop-17. [default: everywhere]"
)
_EXPIRES_HELP = "The last day of the acceptance, or a number of days such as 30d. [default: never]"

Id = Annotated[str, typer.Argument(metavar="ID", help="The finding's id.")]
Scope = Annotated[str | None, typer.Option(help=_SCOPE_HELP, metavar="WORKFLOW[:SUBJECT]")]


@app.command("list")
@with_settings(STORE_OPTION)
def list_findings(settings: Settings, json: Json = False) -> None:
    """List the findings that each workflow's latest batch raises, and all acceptances."""
    from logdiff.api.triage import list_findings

    rows = list_findings(config=settings).to_dicts()
    if not rows:
        print_message("Nothing is raised, and nothing is accepted.")
    for row in rows:
        if json:
            print_json(row)
            continue
        print_output(f"{row['finding_id']}  {row['status']:<9}  {row['scope'] or 'everywhere'}")
        until = f" (until {row['expires']})" if row["expires"] else ""
        for line in filter(
            None, (row["summary"], row["reason"] and f"Reason: {row['reason']}{until}")
        ):
            print_output(f"    {line}")


@app.command("accept")
@with_settings(STORE_OPTION)
def accept_finding(
    settings: Settings,
    finding_id: Id,
    reason: Annotated[str, typer.Option(help="Why the finding is acceptable.", metavar="TEXT")],
    scope: Scope = None,
    expires: Annotated[str | None, typer.Option(help=_EXPIRES_HELP, metavar="DAY")] = None,
) -> None:
    """Stop a finding from failing runs. It stays in SQL, and returns if its rate jumps."""
    from logdiff.api.triage import accept, locate_triage_file

    accepted = accept(finding_id, reason, scope=scope, expires=expires, config=settings)
    print_output(f"Accepted {finding_id} in {locate_triage_file(settings)}: {accepted.summary}")
    if accepted.has_expired():
        print_message(f"It holds only for days up to {accepted.expires}, and so not for a diff.")


@app.command("reopen")
@with_settings(STORE_OPTION)
def reopen_finding(settings: Settings, finding_id: Id, scope: Scope = None) -> None:
    """Withdraw an acceptance, so that the finding fails runs again."""
    from logdiff.api.triage import reopen

    reopen(finding_id, scope=scope, config=settings)
    print_output(f"Reopened {finding_id}.")
