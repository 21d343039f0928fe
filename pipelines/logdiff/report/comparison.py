"""Renders a comparison of two models, as text and as a page."""

from collections.abc import Sequence
from decimal import Decimal
from itertools import islice

from logdiff.comparison.comparison import ModelComparison
from logdiff.comparison.metrics import ConfusionMatrix, PrecisionRecall
from logdiff.comparison.product import Divergence
from logdiff.formatting import format_count
from logdiff.report.diff_graph import build_diff_graphs
from logdiff.report.page import render_template

_MAX_TEXT_ROWS = 5
_MAX_PAGE_ROWS = 300
_MAX_TRACE_LENGTH = 8
_MAX_EVENTS = 4
_HEADLINES = {"pass": "Equivalent", "fail": "Different", "unknown": "Undecided"}


def format_comparison(comparison: ModelComparison, reference: str, subject: str) -> str:
    lines = [f"{_HEADLINES[comparison.verdict].upper()}: {_describe_verdict(comparison)}", ""]
    labels = (f"Reference: {reference}", f"Subject:   {subject}")
    for label, side in zip(labels, comparison.automata, strict=True):
        lines.append(
            f"{label}, {format_count(side.states, 'state')}, "
            f"{format_count(side.transitions, 'transition')}"
        )
    for role, trace in _list_witnesses(comparison):
        lines += ["", f"Only the {role} accepts:", f"    {' → '.join(trace) or 'the empty trace'}"]
    lines += ["", f"{'':14}precision  recall      F"]
    for name, scores, basis in _list_measures(comparison):
        figures = (
            f"{format_score(scores.precision):>9}{format_score(scores.recall):>8}"
            f"{format_score(scores.f_measure):>7}"
        )
        lines.append(f"{name:14}{figures}  {basis}")
    if count := comparison.resolvable and comparison.divergence_count:
        nearest = f"; the nearest {_MAX_TEXT_ROWS}" if count > _MAX_TEXT_ROWS else ""
        lines += ["", f"They part at {format_count(count, 'point')}{nearest}:"]
        points = islice(comparison.divergences(), _MAX_TEXT_ROWS)
        lines += [format_divergence(point, brief=True) for point in points]
    return "\n".join(lines + [line for note in comparison.notes for line in ("", note)])


def render_comparison_page(comparison: ModelComparison, reference: str, subject: str) -> str:
    points = comparison.divergences() if comparison.resolvable else ()
    return render_template(
        "comparison.html",
        comparison=comparison,
        labels=(reference, subject),
        headline=_HEADLINES[comparison.verdict],
        reason=_describe_verdict(comparison),
        witnesses=_list_witnesses(comparison),
        measures=_list_measures(comparison),
        divergences=[
            (point, *_list_next_events(point)) for point in islice(points, _MAX_PAGE_ROWS)
        ],
        drawings=build_diff_graphs(comparison.automata[0], comparison.patch),
        max_rows=_MAX_PAGE_ROWS,
        format_count=format_count,
        format_score=format_score,
        format_large_count=format_large_count,
    )


def format_divergence(point: Divergence, *, brief: bool = False) -> str:
    prefix = point.prefix
    if brief and len(prefix) > _MAX_TRACE_LENGTH:
        prefix = (*prefix[:2], f"… {len(prefix) - 6} more …", *prefix[-4:])
    lines = [f"  After {' → '.join(prefix)}" if prefix else "  At the start"]
    for sign, steps in zip("-+", _list_next_events(point), strict=True):
        omitted_count = len(steps) - _MAX_EVENTS if brief else 0
        listed_steps = (
            [*steps[:_MAX_EVENTS], f"and {omitted_count:,} more"] if omitted_count > 1 else steps
        )
        lines += [f"    {sign} {step}" for step in listed_steps]
    return "\n".join(lines)


def format_score(value: float) -> str:
    """Format `value` with three decimals, never rounding an imperfect score to 1."""
    return f"{value if value == 1 else min(value, 0.999):.3f}"


def format_large_count(count: int) -> str:
    return f"{count:,}" if count < 10**12 else f"{Decimal(count):.2e}"


def _list_next_events(point: Divergence) -> tuple[list[str], list[str]]:
    end = ["(the trace ends)"]
    return (
        [*point.only_reference, *end * point.reference_ends],
        [*point.only_subject, *end * point.subject_ends],
    )


def _describe_verdict(comparison: ModelComparison) -> str:
    if comparison.equivalent:
        return "both models accept exactly the same traces."
    if not comparison.resolvable:
        return "the structures differ, and the languages could not be compared."
    if comparison.equivalent is None:
        return "the models order concurrent events differently, and no trace tells them apart."
    if comparison.subject_in_reference:
        return "the subject accepts fewer traces than the reference, and no new ones."
    if comparison.reference_in_subject:
        return "the subject accepts all that the reference does, and more."
    if len(_list_witnesses(comparison)) == 2:
        return "each model accepts traces that the other does not."
    return "the models do not accept the same traces."


def _list_witnesses(comparison: ModelComparison) -> list[tuple[str, Sequence[str]]]:
    if not comparison.resolvable:
        return []
    both = (("reference", comparison.only_reference), ("subject", comparison.only_subject))
    return [(role, trace) for role, trace in both if trace is not None]


def _list_measures(comparison: ModelComparison) -> list[tuple[str, PrecisionRecall, str]]:
    patch = comparison.patch
    changes = f"{len(patch.removed):,} removed, {len(patch.added):,} added"
    shared = f"{format_count(patch.shared, 'transition')} shared"
    structure = ("Structure", comparison.structure, f"{shared}, {changes}")
    if not comparison.resolvable:
        return [structure]
    traffic, language, walks = comparison.traffic, comparison.language, comparison.random_walks
    return [
        *([] if traffic is None else [("Traffic", traffic, "weighted by real traces")]),
        (
            "Language",
            language,
            f"{_format_test_count(language)} of the W-method, k = {language.extra_states}",
        ),
        ("Random walks", walks, _format_test_count(walks)),
        structure,
    ]


def _format_test_count(confusion: ConfusionMatrix) -> str:
    return f"{format_large_count(confusion.total)} test{'s' * (confusion.total != 1)}"
