"""`logdiff.mine`."""

from dataclasses import asdict
from datetime import timedelta

import polars as pl

from logdiff.api.config import INPUT_SECTIONS, Config, resolve_settings
from logdiff.errors import ConfigError, InputError
from logdiff.parsing import Source, read_traces
from logdiff.progress import SILENT, Progress
from logdiff.rules.bayspec import mine_bayspec
from logdiff.rules.mining import mine_template
from logdiff.rules.syntax import parse_time
from logdiff.rules.templates import normalize_template_name, parse_template
from logdiff.stages.rules import build_rule_records
from logdiff.store.tables.rules import MINED_RULE
from logdiff.traces import Completeness, Traces, Variants
from logdiff.traces.attributes import encode_sorted, get_attribute

_SECTIONS = ("rules.bayspec", *INPUT_SECTIONS, "rules")
# An incomplete trace violates rules; an open or damaged one does not.
_IS_MINABLE = pl.col("completeness").is_in([Completeness.COMPLETE, Completeness.INCOMPLETE])


def mine(
    source: Source,
    template: str = "response",
    *,
    within: str | timedelta | None = None,
    keep_implied: bool = False,
    config: Config = None,
    progress: Progress = SILENT,
    **options: object,
) -> pl.DataFrame:
    """Mine the temporal rules of `template` that `source` satisfies, most informative first.

    `template` is a name such as "response", a timed regular expression, or "bayspec". Without
    `within`, such as "3s", each rule's deadline is learned. The columns are `rule`, `sentence`,
    `events`, `support`, `confidence` and `within_ms`. `options` override settings by name, such as
    `confidence=0.99`, `min_likelihood=0.8` or `format="pos"`.
    """
    settings = resolve_settings(config, None, options, _SECTIONS)
    parsed = None if normalize_template_name(template) == "bayspec" else parse_template(template)
    bound = _parse_deadline_us(within)
    if parsed is None and bound is not None:
        raise ConfigError("bayspec mines rules without times; leave --within out.")
    (reading,) = read_traces([source], settings, progress=progress)
    if not len(traces := reading.traces.filter(_IS_MINABLE)):
        raise InputError(
            f"{reading.label}: no whole trace to mine; `logdiff traces` shows what was read."
        )
    rule_options = settings.rules
    with progress.step("Mining rules"):
        if parsed is None:
            mined = mine_bayspec(
                _group_variants(traces, rule_options.bayspec.group_by), rule_options
            )
        else:
            mined = mine_template(
                parsed, traces, rule_options, within=bound, keep_implied=keep_implied
            )
    return pl.DataFrame(map(asdict, build_rule_records(mined)), schema=MINED_RULE)


def _parse_deadline_us(within: str | timedelta | None) -> int | None:
    if isinstance(within, timedelta):
        within = f"{within // timedelta(microseconds=1)}us"
    try:
        return None if within is None else parse_time(str(within))
    except ConfigError as error:
        raise ConfigError(f"--within: {error}") from None


def _group_variants(traces: Traces, name: str | None) -> list[Variants]:
    if name is None:
        return [traces.variants]
    values, codes = encode_sorted(get_attribute(traces.table, name))
    if not values:
        raise ConfigError(f"no trace has the attribute {name!r} to group by.")
    parts = traces.table.with_columns(group=codes).sort("group").partition_by("group")
    return [Traces.build(traces.variants, part).variants for part in parts]
