"""`logdiff.learn`."""

from os import PathLike

from logdiff.api.config import INPUT_SECTIONS, Config, resolve_settings
from logdiff.automata import Specification
from logdiff.model_files import write_model
from logdiff.parsing import Source
from logdiff.progress import SILENT, Progress
from logdiff.stages.learn import learn_from_source

_SECTIONS = (*INPUT_SECTIONS, "learn")


def learn(
    source: Source,
    *,
    out: str | PathLike[str] | None = None,
    negative: Source | None = None,
    config: Config = None,
    progress: Progress = SILENT,
    **options: object,
) -> Specification:
    """Learn a specification from logs or a table, and save it if `out` is a .json or .dot path.

    The specification rejects the traces of `negative`, unless `source` has them too.
    `options` override settings by name, such as `format="pos"` or `score="alergia"`.
    """
    specification = learn_from_source(
        source, resolve_settings(config, None, options, _SECTIONS), progress, negative
    )
    if out is not None:
        write_model(specification, out)
    return specification
