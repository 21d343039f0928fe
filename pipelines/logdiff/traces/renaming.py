"""Traces and variants with some of their events renamed."""

from collections.abc import Mapping

from logdiff.arrays import Int32s
from logdiff.traces.table import Traces
from logdiff.traces.variants import Variants


def rename_variant_events(
    variants: Variants, aliases: Mapping[str, str]
) -> tuple[Variants, Int32s]:
    """Return the variants with `aliases` applied, and the new index of each old variant."""
    names = [aliases.get(name, name) for name in variants.names]
    return Variants.group(names, variants.events, variants.offsets, variants.counts)


def rename_trace_events(traces: Traces, aliases: Mapping[str, str]) -> Traces:
    """Return `traces` with `aliases` applied to their events."""
    if aliases.keys().isdisjoint(traces.variants.names):
        return traces
    variants, indices = rename_variant_events(traces.variants, aliases)
    return Traces.build(variants, traces.table.with_columns(variant=indices[traces.variant]))
