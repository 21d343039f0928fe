"""Mining the instances of a template (Cutulenco et al., 2016)."""

from difflib import get_close_matches

import numpy as np

from logdiff.arrays import Int32s, Int64s
from logdiff.errors import ConfigError, LimitError
from logdiff.rules.kernels import count_all_bindings
from logdiff.rules.ranking import (
    TRANSITIVE_TEMPLATES,
    compute_implied_mask,
    list_event_occurrences,
    score_rules,
)
from logdiff.rules.rule import MinedRule
from logdiff.rules.syntax import UNBOUNDED, quote_event
from logdiff.rules.templates import Template
from logdiff.rules.timed import RuleCounts, TimedRule, run_bindings
from logdiff.rules.timeline import Timeline
from logdiff.settings.rules import RuleOptions
from logdiff.traces import Traces, Variants
from logdiff.traces.variants import find_codes

_MAX_STEPS = 10**11  # A few minutes of work.
_DISTANCE_SAMPLE_EVENT_COUNT = 30_000
# A learned bound is the 99.9th percentile times the margin, rounded up to one of
# _ROUND_DURATIONS_US.
_DEADLINE_QUANTILE, _DEADLINE_MARGIN = 0.999, 1.25
_BIN_EDGES_US = np.append(0, np.unique(np.ceil(2 ** np.arange(0, 50, 1 / 8)))).astype(np.int64)
_ROUND_DURATIONS_US = np.array(
    [
        *(step * 10**power for power in range(3) for step in (1, 2, 3, 5)),
        *(step * 10**power for power in range(2, 6) for step in (10, 15, 20, 30, 50, 70)),
        *(10**6 * seconds for seconds in (10, 15, 20, 30, 45, 60, 90)),
        *(60 * 10**6 * minutes for minutes in (2, 3, 5, 7, 10, 15, 20, 30, 45, 60, 90)),
        *(3600 * 10**6 * hours for hours in (2, 3, 4, 6, 8, 12, 18, 24, 36)),
        *(86_400 * 10**6 * days for days in (2, 3, 5, 7, 10, 14, 21, 30, 45, 60, 90, 180, 365)),
        *(365 * 86_400 * 10**6 * years for years in (2, 3, 5, 10, 20)),
        UNBOUNDED,
    ]
)


def mine_template(
    template: Template,
    traces: Traces,
    options: RuleOptions,
    *,
    within: int | None = None,
    keep_implied: bool = False,
) -> list[MinedRule]:
    """Return the instances of `template` that reach both thresholds, highest ranked first.

    `within` bounds the open intervals. Without it, their bounds are learned if there are
    timestamps.
    """
    variants, gaps = traces.variants, traces.table["gaps_ms"]
    has_times, bounds = (
        gaps.null_count() < len(gaps),
        template.build_bounds(_validate_within(template, within)),
    )
    is_timed = bool((bounds != (0, UNBOUNDED)).any())
    if is_timed and not has_times:
        raise ConfigError("the traces have no times, so a template can have no time bound.")
    learns_bounds = has_times and within is None and bool(template.open_clocks)
    timeline = Timeline.from_variants(variants)
    timed_timeline = (
        Timeline.from_traces(variants, traces.variant, gaps)
        if is_timed or learns_bounds
        else timeline
    )
    bindings, counts = count_bindings(
        template, variants, timed_timeline if is_timed else timeline, bounds, options
    )
    implied_mask = np.zeros(len(bindings), np.bool_)
    if template.name in TRANSITIVE_TEMPLATES and len(bindings):
        implied_mask = compute_implied_mask(
            bindings, counts, _compute_mean_distances(template, bindings, variants)
        )
    # Two steps that each meet a deadline may miss it together, so a timed rule is not implied.
    selected = np.flatnonzero(~implied_mask | (keep_implied or is_timed))
    bindings, counts, implied_mask = (
        bindings[selected],
        counts.take(selected),
        implied_mask[selected],
    )
    rule_bounds = np.repeat(bounds[None], len(bindings), axis=0)
    if learns_bounds and len(bindings):
        rule_bounds, counts = _learn_bounds(
            template, bindings, rule_bounds, timed_timeline, variants, options
        )
    order = np.lexsort((-score_rules(bindings, counts, variants), implied_mask))
    names = np.array(variants.names, object)
    columns = (names[bindings], rule_bounds[:, :, 1], counts.support, counts.confidence)
    return [
        MinedRule(TimedRule(template, tuple(events), tuple(upper_bounds)), support, confidence)
        for events, upper_bounds, support, confidence in zip(
            *(column[order].tolist() for column in columns), strict=True
        )
    ]


def count_bindings(
    template: Template, variants: Variants, timeline: Timeline, bounds: Int64s, options: RuleOptions
) -> tuple[Int32s, RuleCounts]:
    """Return the distinct bindings, an event per term, that reach the thresholds of `options`."""
    expression = template.expression
    variable_count, constants = len(expression.variables), _encode_constants(template, variants)
    free_events = np.setdiff1d(np.arange(len(variants.names), dtype=np.int32), constants)
    if not variable_count:
        results = run_bindings(
            template, constants[None], bounds[None], timeline, len(variants.names)
        )
        selected = np.flatnonzero(_compute_threshold_mask(results.counts, options))
        return constants[None][selected], results.counts.take(selected)
    if len(free_events) < variable_count:
        empty = np.zeros(0, np.int64)
        return np.zeros((0, len(expression.terms)), np.int32), RuleCounts(empty, empty)
    max_width = _check_size(variants, timeline, len(free_events), variable_count, options)
    values = np.empty(len(variants.names), np.int32)
    values[free_events] = np.arange(1, len(free_events) + 1)
    values[constants] = -1 - variable_count - np.arange(len(constants))
    totals = np.zeros((len(free_events) + 1,) * variable_count, np.int64)
    timeline = timeline.filter_timed() if template.has_lower_bound else timeline
    automaton, flat = template.automaton, totals.reshape(-1)
    common_bounds = bounds[None].copy()
    count_all_bindings(
        automaton,
        timeline,
        template.backward,
        values,
        variable_count,
        common_bounds,
        max_width,
        flat,
    )
    for _ in range(variable_count):
        totals = np.moveaxis(totals[1:] + totals[:1], 0, -1)
    counts = RuleCounts.unpack(totals.reshape(-1))
    selected = np.flatnonzero(_compute_threshold_mask(counts, options))
    bound_values = np.column_stack(np.unravel_index(selected, totals.shape))
    distinct = (np.diff(np.sort(bound_values, axis=1), axis=1) > 0).all(1)
    constant_columns = np.broadcast_to(constants, (int(distinct.sum()), len(constants)))
    return np.hstack([free_events[bound_values[distinct]], constant_columns]), counts.take(
        selected[distinct]
    )


def _validate_within(template: Template, within: int | None) -> int:
    """Validate the upper bound `within` against `template`; return UNBOUNDED for None."""
    if within is None:
        return UNBOUNDED
    if not template.open_clocks:
        raise ConfigError(
            "--within has no interval to bound; mark one without bounds, as in <P.[^S]*.S>."
        )
    if (template.build_bounds(within)[:, 0] > within).any():
        raise ConfigError("--within is below the lower bound of an interval.")
    return within


def _compute_threshold_mask(counts: RuleCounts, options: RuleOptions) -> np.ndarray:
    return (counts.support >= options.support) & (counts.confidence >= options.confidence)


def _encode_constants(template: Template, variants: Variants) -> Int32s:
    for name in sorted(set(template.expression.constants) - set(variants.names)):
        close_matches = get_close_matches(name, variants.names, n=1)
        hint = (
            f"did you mean {quote_event(close_matches[0])}?"
            if close_matches
            else "variables are capital letters."
        )
        raise ConfigError(f"the template names {quote_event(name)}, which no trace logs; {hint}")
    return find_codes(variants.names, template.expression.constants)


def _check_size(
    variants: Variants,
    timeline: Timeline,
    alphabet_size: int,
    variable_count: int,
    options: RuleOptions,
) -> int:
    """Raise LimitError on too much work; return the most distinct events in one trace."""
    binding_count = alphabet_size**variable_count
    description = (
        f"{variable_count} variables over {alphabet_size:,} events make {binding_count:,} bindings"
    )
    if binding_count > options.max_bindings:
        raise LimitError(
            f"{description}, and rules.max_bindings is {options.max_bindings:,}; "
            "name an event in place of a variable, or leave some out with --ignore."
        )
    widths = np.minimum(
        np.bincount(list_event_occurrences(variants)[0], minlength=len(variants)), alphabet_size
    )
    steps_per_variant = (
        (widths + 1.0) ** (variable_count - 1) * variable_count * np.diff(variants.offsets)
    )
    steps = steps_per_variant[timeline.variant].sum()
    if steps > _MAX_STEPS:
        raise LimitError(
            f"{description}, which take {steps:.0e} steps on these traces, and the limit is "
            f"{_MAX_STEPS:.0e}; use fewer variables or fewer traces."
        )
    return int(widths.max())


def _compute_mean_distances(template: Template, bindings: Int32s, variants: Variants) -> np.ndarray:
    """Return the mean distance, in events, between each rule's two events in the first traces."""
    unbounded = np.repeat(template.build_bounds()[None], len(bindings), axis=0)
    timeline = Timeline.from_variants(variants, tick=1)
    offsets = np.minimum(variants.offsets, _DISTANCE_SAMPLE_EVENT_COUNT)
    timeline = timeline._replace(offsets=offsets, variant=timeline.variant[: offsets.argmax()])
    results = run_bindings(
        template, bindings, unbounded, timeline, len(variants.names), edges=_BIN_EDGES_US[:0]
    )
    support = results.counts.support
    return np.where(support > 0, results.spans[:, 0] / np.maximum(support, 1), np.inf)


def _learn_bounds(
    template: Template,
    bindings: Int32s,
    bounds: Int64s,
    timeline: Timeline,
    variants: Variants,
    options: RuleOptions,
) -> tuple[Int64s, RuleCounts]:
    """Learn each rule's deadline, unless it would take the rule below a threshold."""
    alphabet_size, clocks = len(variants.names), template.open_clocks
    histogram = run_bindings(
        template, bindings, bounds, timeline.filter_timed(), alphabet_size, edges=_BIN_EDGES_US
    ).histogram
    cumulative = histogram[:, clocks].cumsum(2)
    resolution_us = timeline.estimate_resolution_us()
    quantile_us = (
        _BIN_EDGES_US[(cumulative >= _DEADLINE_QUANTILE * cumulative[:, :, -1:]).argmax(2)]
        // resolution_us
        * resolution_us
    )
    # A clock with a resolution of one second logs some one-millisecond steps as one second.
    min_deadline_us = np.maximum(quantile_us * _DEADLINE_MARGIN, quantile_us + resolution_us)
    learned = bounds.copy()
    learned[:, clocks, 1] = np.where(
        cumulative[:, :, -1] > 0,
        _ROUND_DURATIONS_US[_ROUND_DURATIONS_US.searchsorted(min_deadline_us)],
        UNBOUNDED,
    )
    counts = run_bindings(template, bindings, learned, timeline, alphabet_size).counts
    if (below_threshold_mask := ~_compute_threshold_mask(counts, options)).any():
        learned[below_threshold_mask] = bounds[below_threshold_mask]
        recounted = run_bindings(
            template,
            bindings[below_threshold_mask],
            bounds[below_threshold_mask],
            timeline,
            alphabet_size,
        ).counts
        counts.support[below_threshold_mask], counts.violations[below_threshold_mask] = (
            recounted.support,
            recounted.violations,
        )
    return learned, counts
