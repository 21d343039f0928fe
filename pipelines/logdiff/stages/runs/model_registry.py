"""The models of the workflows: learned once, kept as files, and listed in the view `models`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from hashlib import blake2b
from typing import Any

import polars as pl

from logdiff.automata import Specification
from logdiff.automata.formats.native import VERSION, from_json, to_json
from logdiff.learning import Baseline, learn_folds
from logdiff.settings import Settings
from logdiff.stages.learn import learn_trace_baseline
from logdiff.stages.rules import RuleRecord, mine_watched_rules
from logdiff.store import Store
from logdiff.store.table import PARTITION
from logdiff.store.tables.models import MODELS
from logdiff.store.traces import load_naming
from logdiff.traces import Traces
from logdiff.workflows.selection import Selection

_PARTITION = pl.format("{}-{}", "scope", pl.col("days").list.last().dt.truncate("1w")).alias(
    PARTITION
)
# The workflow that uses the models of each scope.
_WORKFLOW_BY_SCOPE = {"release": "releases", "tests": "coverage", "merchant": "merchants"}


@dataclass(frozen=True, eq=False)
class RegisteredModel:
    model_id: str
    window: Selection
    specification: Specification
    learned: Baseline | None = None  # None if it was loaded from the store.
    rules: Sequence[RuleRecord] = ()

    @property
    def file(self) -> str:
        return get_model_path(self.model_id)

    def build_baseline(self) -> Baseline:
        return self.learned or Baseline(self.specification, learn_folds(self.specification))

    def build_row(self) -> dict[str, Any]:
        specification = self.specification
        reference, options = specification.reference, specification.options
        return {
            "model_id": self.model_id,
            "scope": self.window.scope,
            "subject": self.window.value,
            "days": list(self.window.days),
            "traces": reference and reference.total,
            "variants": reference and len(reference),
            "states": specification.automaton.states,
            "false_alarm_rate": specification.false_alarm_rate,
            "settings": options and options.model_dump_json(),
            "file": self.file,
            "mined_rules": list(map(asdict, self.rules)),
        }


def get_model_path(model_id: str) -> str:
    return f"models/{model_id}.json"


def read_model(store: Store, model_id: str) -> Specification | None:
    content = store.read_file(get_model_path(model_id))
    return None if content is None else from_json(content.decode(), get_model_path(model_id))


def get_or_learn_model(
    store: Store, window: Selection, traces: Traces, settings: Settings
) -> RegisteredModel:
    """Return the stored model of `traces`, which `window` selected, or learn and store it."""
    model_id = _compute_model_id(window, traces, settings)
    if (specification := read_model(store, model_id)) is not None:
        model = RegisteredModel(model_id, window, specification)
    else:
        model = _learn_model(store, model_id, window, traces, settings)
    if _WORKFLOW_BY_SCOPE[window.scope] not in settings.rules.watch_in:
        return model
    return replace(model, rules=_get_or_mine_rules(store, model, traces, settings))


def _get_or_mine_rules(
    store: Store, model: RegisteredModel, traces: Traces, settings: Settings
) -> list[RuleRecord]:
    """Return the registered rules of `model`, or mine them; automated tests get no time bounds."""
    key_row = pl.DataFrame({"scope": [model.window.scope], "days": [list(model.window.days)]})
    rows = store.scan(MODELS, [key_row.select(_PARTITION).item()]).filter(model_id=model.model_id)
    stored = rows.select("mined_rules").collect()
    if stored.height:
        return [RuleRecord(**row) for row in stored.to_series()[0]]
    return mine_watched_rules(traces, settings, timed=model.window.scope != "tests")


def _learn_model(
    store: Store, model_id: str, window: Selection, traces: Traces, settings: Settings
) -> RegisteredModel:
    """Learn the model `model_id` from `traces` and write its file."""
    baseline = learn_trace_baseline(traces, settings, load_naming(store))
    model = RegisteredModel(model_id, window, baseline.specification, baseline)
    store.write_file(model.file, to_json(model.specification).encode())
    return model


def _compute_model_id(window: Selection, traces: Traces, settings: Settings) -> str:
    """Hash `window`, `traces` and `settings`, so that no model is ever overwritten."""
    variants = traces.complete().variants
    identity = (VERSION, window.value, window.days, settings.learn.model_dump_json())
    digest = blake2b(repr(identity).encode(), digest_size=8)
    if _WORKFLOW_BY_SCOPE[window.scope] in settings.rules.watch_in:
        mining = {"confidence", "support", "max_bindings", "watch_templates", "watch_rules"}
        digest.update(settings.rules.model_dump_json(include=mining).encode())
    digest.update(variants.ids.tobytes() + variants.counts.tobytes())
    return f"{window.scope}-{window.days[-1]}-{digest.hexdigest()}"


def build_model_rows(rows: Sequence[dict[str, Any]]) -> pl.DataFrame:
    return pl.DataFrame(rows, schema=MODELS.schema)


def register_models(store: Store, rows: pl.DataFrame) -> None:
    """Add those of `rows` that the registry does not hold yet, in one commit."""
    rows = rows.unique("model_id").with_columns(_PARTITION)
    stored = store.scan(MODELS, set(rows[PARTITION])).select("model_id").collect()
    store.append(MODELS, rows.join(stored, on="model_id", how="anti").sort("model_id"))
