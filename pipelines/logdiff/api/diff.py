"""`logdiff.diff`."""

from os import PathLike

from logdiff.api.config import INPUT_SECTIONS, Config, resolve_settings
from logdiff.api.result import Result
from logdiff.automata import Specification
from logdiff.parsing import Source
from logdiff.progress import SILENT, Progress
from logdiff.stages import diff as stage
from logdiff.store import Store

_SECTIONS = (*INPUT_SECTIONS, "findings", "align", "learn", "rules")


def diff(
    reference: Source | Specification,
    observed: Source,
    *,
    store: str | PathLike[str] | None = None,
    config: Config = None,
    progress: Progress = SILENT,
    **options: object,
) -> Result:
    """Compare `observed` with `reference`, and publish the run in `store`.

    Each is a file, directory or glob, a list of those, or a Polars or Arrow table; `reference` may
    also be a model or its file. `options` override settings by name, such as `format="pos"`,
    `trace_pattern=r"blk_-?\\d+"` or `critical=["PIN*"]`.
    """
    settings = resolve_settings(config, store, options, _SECTIONS)
    run_store = Store(settings.store)
    return Result.read(
        run_store, *stage.run_diff(run_store, reference, observed, settings, progress)
    )
