"""`logdiff.compare`."""

from dataclasses import asdict, dataclass
from decimal import Decimal
from itertools import islice
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from logdiff.api.config import INPUT_SECTIONS, Config, resolve_settings
from logdiff.api.model_sources import ModelSource, load_model_pair
from logdiff.automata import Model, Specification
from logdiff.comparison.comparison import ModelComparison
from logdiff.comparison.metrics import ConfusionMatrix, PrecisionRecall
from logdiff.comparison.patch import PatchSide
from logdiff.errors import InputError
from logdiff.model_files import write_text_file
from logdiff.report.comparison import format_comparison, format_divergence, render_comparison_page
from logdiff.settings import Settings
from logdiff.traces import Variants

if TYPE_CHECKING:
    from logdiff.parsing import Source

_SECTIONS = (*INPUT_SECTIONS, "compare")

__all__ = ["Comparison", "compare", "format_divergence", "save_report"]

_REPORT_FILE = "comparison.html"
_MAX_DIVERGENCES = 100
_MAX_EXACT_JSON_INTEGER = 2**53


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(ModelComparison):
    """How a subject model differs from a reference. Printing it gives a summary."""

    labels: tuple[str, str] = ("reference", "subject")

    def to_dict(self) -> dict[str, Any]:
        """Return the object that `logdiff compare --json` prints."""
        patch = self.patch
        sizes = {"shared": patch.shared, "removed": len(patch.removed), "added": len(patch.added)}
        reference_names, subject_names = patch.before.state_names, patch.after.state_names
        return {
            "equivalent": self.equivalent,
            **(
                self._serialize_language_results()
                if self.resolvable
                else {"counterexample": None, "language": None}
            ),
            "structure": _serialize_scores(self.structure) | sizes,
            "patch": {
                "pairs": [
                    [reference_names[reference_state], subject_names[subject_state]]
                    for reference_state, subject_state in patch.renamed.items()
                ],
                "removed": _list_exclusive_transitions(patch.before),
                "added": _list_exclusive_transitions(patch.after),
            },
            "notes": self.notes,
        }

    def to_html(self) -> str:
        """Return a self-contained page with a drawing of the differences."""
        return render_comparison_page(self, *self.labels)

    def write_report(self, path: str | PathLike[str]) -> None:
        write_text_file(self.to_html(), path)

    def __repr__(self) -> str:
        return format_comparison(self, *self.labels)

    def _serialize_language_results(self) -> dict[str, Any]:
        return {
            "counterexample": _to_list(self.counterexample),
            "only_reference": _to_list(self.only_reference),
            "only_subject": _to_list(self.only_subject),
            "reference_in_subject": self.reference_in_subject,
            "subject_in_reference": self.subject_in_reference,
            "language": _serialize_confusion(self.language)
            | {"extra_states": self.language.extra_states},
            "random_walks": _serialize_confusion(self.random_walks),
            "traffic": self.traffic and _serialize_scores(self.traffic),
            "divergence_count": self.divergence_count,
            "divergences": [d._asdict() for d in islice(self.divergences(), _MAX_DIVERGENCES)],
        }


def compare(
    reference: ModelSource,
    subject: ModelSource,
    *,
    traffic: Source | None = None,
    config: Config = None,
    **options: object,
) -> Comparison:
    """Compare two models: files, results of `logdiff.learn`, automata or networkx graphs.

    `traffic` names logs to weigh the language scores by. `options` override settings by name,
    such as `extra_states=1`. Nothing is written.
    """
    settings = resolve_settings(config, None, options, _SECTIONS)
    models = load_model_pair(reference, subject)
    traces = None if traffic is None else _read_traffic(traffic, models, settings)
    labels = _get_label(reference, "reference"), _get_label(subject, "subject")
    return Comparison(*models, settings.compare, traces, labels)


def save_report(comparison: Comparison, path: Path | None, store: str) -> str:
    """Write the page of `comparison` to `path`, or else into `store`; return its location."""
    if path is not None:
        comparison.write_report(path)
        return str(path.resolve())
    from logdiff.store import Store

    report_store = Store(store)
    report_store.write_file(_REPORT_FILE, comparison.to_html().encode())
    return report_store.locate(_REPORT_FILE)


def _read_traffic(source: Source, models: tuple[Model, Model], settings: Settings) -> Variants:
    from logdiff.parsing import read_traces
    from logdiff.stages.model_reading import read_traces_for_model

    if model := next((m for m in models if isinstance(m, Specification) and m.naming), None):
        reading, _ = read_traces_for_model(source, model, settings)
    else:
        (reading,) = read_traces([source], settings)
    if not len(complete := reading.traces.complete()):
        raise InputError(f"{reading.label}: no complete trace to weigh the scores by.")
    return complete.variants


def _get_label(source: ModelSource, role: str) -> str:
    return fspath(source) if isinstance(source, str | PathLike) else f"the {role} model"


def _to_list(trace: tuple[str, ...] | None) -> list[str] | None:
    return None if trace is None else list(trace)


def _serialize_scores(scores: PrecisionRecall) -> dict[str, Any]:
    return {"precision": scores.precision, "recall": scores.recall, "f_measure": scores.f_measure}


def _serialize_confusion(confusion: ConfusionMatrix) -> dict[str, Any]:
    counts = {
        key: count if count < _MAX_EXACT_JSON_INTEGER else f"{Decimal(count):.15e}"
        for key, count in asdict(confusion).items()
        if key.endswith(("_positives", "_negatives"))
    }
    rates = {"specificity": confusion.specificity, "bcr": confusion.bcr}
    return _serialize_scores(confusion) | rates | counts


def _list_exclusive_transitions(side: PatchSide) -> list[list[str]]:
    return [[side.state_names[s], event, side.state_names[t]] for s, event, t in side.own]
