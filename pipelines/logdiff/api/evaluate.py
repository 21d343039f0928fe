"""`logdiff.evaluate`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from os import PathLike

import polars as pl

from logdiff.api.config import INPUT_SECTIONS, Config, resolve_settings
from logdiff.api.mutation_evaluation import EvaluatedModel, evaluate_models
from logdiff.automata import Specification
from logdiff.evaluation.metrics import MutationCounts
from logdiff.evaluation.trials import POSITIONS, MutationTrial
from logdiff.model_files import read_specification
from logdiff.parsing import Source
from logdiff.progress import SILENT, Progress

_SECTIONS = (*INPUT_SECTIONS, "align", "learn", "evaluate")

_RATES = ("detection_rate", "accuracy", "precision", "recall", "f1")
_SCHEMA = {
    **dict.fromkeys(("aligner", "mutation", "breakdown", "group"), pl.String),
    **dict.fromkeys(("traces", "states", *asdict(MutationCounts())), pl.Int64),
    **dict.fromkeys(_RATES, pl.Float64),
}
_HEADINGS = ("mutants", "detected", "named rightly", "precision", "recall", "F1")
_MAX_UNDETECTED_EVENTS = 5


def evaluate(
    source: Source,
    *,
    model: Specification | str | PathLike[str] | None = None,
    config: Config = None,
    progress: Progress = SILENT,
    **options: object,
) -> Evaluation:
    """Skip, add, rename and move events in the traces of `source`, and score what is found.

    Without `model`, one is learned from `source`. `options` override settings by name, such as
    `mutants=500`, `all_aligners=True` or `format="pos"`.
    """
    settings = resolve_settings(config, None, options, _SECTIONS)
    specification = read_specification(model) if isinstance(model, str | PathLike) else model
    models = evaluate_models(source, specification, settings, progress)
    return Evaluation(models, settings.align.aligner)


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """The scores of a model on mutated traces. Printing it gives the figures of `aligner`."""

    models: Sequence[EvaluatedModel]  # Ordered by size; the last is learned from all traces.
    aligner: str

    @property
    def scores(self) -> pl.DataFrame:
        """A row for each aligner, mutation and group.

        `breakdown` is `total`, `position` or `event` for the whole model, and `model_size` for
        each of the models that were learned.
        """
        return pl.DataFrame(list(self._iter_rows()), schema=_SCHEMA)

    def _iter_rows(self) -> Iterator[dict[str, object]]:
        for model in reversed(self.models):
            size = {"traces": model.traces, "states": model.specification.automaton.states}
            for trial in model.trials:
                groups: list[tuple[str, str | None, MutationCounts]] = []
                if model is self.models[-1]:
                    groups.append(("total", None, trial.total))
                    groups += [("position", *group) for group in trial.by_position.items()]
                    groups += [("event", *group) for group in trial.by_event.items()]
                if len(self.models) > 1:
                    groups.append(("model_size", str(model.traces), trial.total))
                for breakdown, group, counts in groups:
                    keys = {"aligner": str(trial.aligner), "mutation": str(trial.mutation)}
                    rates = {rate: getattr(counts, rate) for rate in _RATES}
                    labels = {"breakdown": breakdown, "group": group}
                    yield keys | labels | size | asdict(counts) | rates

    def __repr__(self) -> str:
        full_model = self.models[-1]
        trials = [trial for trial in full_model.trials if trial.aligner == self.aligner]
        total = sum((trial.total for trial in trials), MutationCounts())
        lines = [
            f"A model of {full_model.specification.automaton.states:,} states detects "
            f"{_format_rate(total.detection_rate)} of {total.mutants:,} mutants of "
            f"{full_model.traces:,} traces, "
            f"and names {_format_rate(total.accuracy)} of those rightly."
        ]
        if (rate := full_model.specification.false_alarm_rate) is not None:
            lines.append(f"Of unchanged traces that it has not seen, {rate:.2%} deviate.")
        positions = [(p, t.by_position[p]) for p in POSITIONS for t in trials if p in t.by_position]
        sizes = [
            (f"{model.traces:,} traces, {model.specification.automaton.states:,} states", t.total)
            for model in self.models
            for t in model.trials
            if t.aligner == self.aligner
        ]
        tables = {
            "Mutation": _sum_by_label((trial.mutation, trial.total) for trial in trials),
            "Aligner": _sum_by_label((trial.aligner, trial.total) for trial in full_model.trials),
            "Position": _sum_by_label(positions),
            "Model size": _sum_by_label(sizes),
        }
        width = max(len(label) for title, rows in tables.items() for label in (title, *rows))
        for title, rows in tables.items():
            if len(rows) > 1 or title == "Mutation":
                lines += ["", *_format_table(title, rows, width)]
        return "\n".join(lines + _format_undetected(trials))


def _sum_by_label(
    labelled_counts: Iterable[tuple[str, MutationCounts]],
) -> dict[str, MutationCounts]:
    sums: dict[str, MutationCounts] = {}
    for label, counts in labelled_counts:
        sums[label] = sums.get(label, MutationCounts()) + counts
    return sums


def _format_table(title: str, rows: dict[str, MutationCounts], width: int) -> Iterator[str]:
    body = [
        (label, f"{counts.mutants:,}", *(_format_rate(getattr(counts, rate)) for rate in _RATES))
        for label, counts in rows.items()
    ]
    for label, *cells in [(title, *_HEADINGS), *body]:
        columns = zip(cells, _HEADINGS, strict=True)
        yield label.ljust(width) + "".join(c.rjust(max(len(h), 6) + 2) for c, h in columns)


def _format_undetected(trials: Iterable[MutationTrial]) -> list[str]:
    missed = sorted(
        (counts.detected - counts.mutants, event, trial.mutation, counts.mutants)
        for trial in trials
        for event, counts in trial.by_event.items()
        if counts.detected < counts.mutants
    )
    lines = [
        f'  "{event}" {mutation}: {-count:,} of {mutants:,}'
        for count, event, mutation, mutants in missed[:_MAX_UNDETECTED_EVENTS]
    ]
    return ["", "Most often undetected", *lines] if lines else []


def _format_rate(rate: float | None) -> str:
    return "-" if rate is None else f"{rate:.1%}"
