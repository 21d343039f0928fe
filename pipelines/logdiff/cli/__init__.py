"""The `logdiff` command. Commands import their work when they run, so that --help is quick."""

import gc
import os
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from logdiff.cli import (
    compare,
    convert,
    demo,
    diff,
    evaluate,
    infer,
    ingest,
    learn,
    mine,
    report,
    run,
    scenarios,
    sequences,
    signals,
    simulate,
    sql,
    suite,
    traces,
    triage,
    upkeep,
)
from logdiff.cli.console import ERROR_STATUS, INTERRUPTED_STATUS, print_message, print_output
from logdiff.errors import LogdiffError


class _CommandGroup(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except (EOFError, BrokenPipeError) as error:
            # Typer would end with status 1 and no cause, which reads as the verdict `fail`.
            raise RuntimeError(error) from error


app = typer.Typer(
    cls=_CommandGroup,
    help="Tell how software's behaviour changed, from its logs alone.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command("diff")(diff.diff)
app.command("learn")(learn.learn_model)
app.command("demo")(demo.run_demo_command)
app.command("run")(run.run_workflow)
app.command("report")(report.render_run)
app.command("traces")(traces.preview_traces)
app.command("ingest")(ingest.ingest_logs)
app.command("sql")(sql.query_store)
app.add_typer(triage.app, name="triage")
app.command("upkeep")(upkeep.maintain_store)
app.command("mine")(mine.mine_rules)
app.command("evaluate")(evaluate.evaluate_model)
app.command("compare")(compare.compare_models)
app.command("convert")(convert.convert_model_file)
app.command("sequences")(sequences.compare_sequences)
app.command("distances")(sequences.compute_distances)
app.command("scenarios")(scenarios.list_scenarios)
app.command("suite")(suite.generate_suite)
app.command("test")(suite.test_system)
app.command("infer")(infer.infer_model)
app.command("simulate")(simulate.simulate_logs)


def _show_version(requested: bool) -> None:
    if requested:
        from importlib.metadata import version

        print_output(f"logdiff {version('logdiff')}")
        raise typer.Exit


@app.callback()
def _declare_global_options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version and exit.", callback=_show_version)
    ] = False,
) -> None:
    pass


def program() -> None:
    """Configure the process (garbage collector, BLAS threads, output streams) and call `main`."""
    # Imports create a million permanent objects, and nothing here does dense linear algebra.
    gc.set_threshold(200_000, 50, 50)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    signals.reopen_output_streams()
    try:
        main()
    finally:
        gc.freeze()


def main() -> None:
    try:
        try:
            app(prog_name="logdiff")
        finally:
            print(end="", flush=True)  # A full disk may only show now.
    except SystemExit:
        raise
    except BaseException as error:  # A panic in a Rust library is no Exception.
        if signals.is_ctrl_c(error):
            sys.exit(INTERRUPTED_STATUS)
        if isinstance(error, LogdiffError | OSError):
            print_message(f"logdiff: {error}")
        else:
            sys.excepthook(*sys.exc_info())
        # Python's own status for a crash is 1, which would read as the verdict `fail`.
        sys.exit(ERROR_STATUS)
