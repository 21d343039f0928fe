"""Detection of concurrent pairs in a wide fan-out.

Among n concurrent calls, a given pair is adjacent in 2/n of the traces, and between given
neighbours in about 2/n³, so the diamond test has no data. The order of a pair at any distance is
visible in every trace.
"""

import numpy as np

from logdiff.arrays import Int32s, Int64s, compute_offsets, compute_row_indices
from logdiff.automata.concurrency import MAX_SWAP_DISTANCE
from logdiff.jit import jit_entry_point
from logdiff.traces import Variants

# An event is in a fan-out if it is adjacent, in both orders, to this many others. With fewer
# partners there are few contexts, and the diamond test decides.
MIN_PARTNER_COUNT = 8
# The order matrix has a row and a column per event; the events with most partners are kept.
MAX_EVENT_COUNT = 2048
# The number of event pairs that are compared, summed over the variants that are used.
MAX_COMPARISON_COUNT = 50_000_000
# The pairs of the widest fan-out that can be put into canonical order. More indicate noise.
MAX_PAIR_COUNT = MAX_SWAP_DISTANCE * (MAX_SWAP_DISTANCE - 1) // 2


def find_fan_out_pairs(variants: Variants, two_way_pairs: Int64s) -> tuple[Int64s, Int64s]:
    """Return the pairs of fan-out events whose first occurrences come in both orders.

    `two_way_pairs` has a row for each pair that is adjacent in both orders and is no loop. Each
    returned row has the lower event code first. The second result holds the witnesses: the
    variants whose single trace is the only evidence for one order of a pair.
    """
    partner_counts = np.bincount(two_way_pairs.ravel(), minlength=len(variants.names))
    widest = np.argsort(-partner_counts, kind="stable")[:MAX_EVENT_COUNT]
    events = np.sort(widest[partner_counts[widest] >= MIN_PARTNER_COUNT])
    no_pairs = np.zeros((0, 2), np.int64), np.zeros(0, np.int64)
    if not len(events):
        return no_pairs
    trace_counts, last_variants = count_orders(variants, events)
    concurrent_mask = (trace_counts > 0) & (trace_counts.T > 0)
    pairs = events[np.argwhere(np.triu(concurrent_mask))]
    if len(pairs) > MAX_PAIR_COUNT:
        return no_pairs
    return pairs, last_variants[concurrent_mask & (trace_counts == 1)]


def count_orders(variants: Variants, events: Int64s) -> tuple[Int64s, Int64s]:
    """Count, for each two of `events`, the traces in which the row's event first occurs earlier.

    Also return the last variant counted in each cell. Variants are taken in order of id, which is
    a hash, until MAX_COMPARISON_COUNT is reached.
    """
    matrix_indices = np.full(len(variants.names), -1, np.int32)
    matrix_indices[events] = np.arange(len(events))
    items = np.flatnonzero(matrix_indices[variants.events] >= 0)
    rows = compute_row_indices(variants.offsets)[items]
    codes = matrix_indices[variants.events[items]]
    first_items = np.sort(np.unique(rows * np.int64(len(events)) + codes, return_index=True)[1])
    lengths = np.bincount(rows[first_items], minlength=len(variants))
    order = np.argsort(variants.ids, kind="stable")
    selected = order[np.cumsum((lengths * (lengths - 1) // 2)[order]) <= MAX_COMPARISON_COUNT]
    trace_counts, last_variants = np.zeros((2, len(events), len(events)), np.int64)
    _accumulate_orders(
        codes[first_items], compute_offsets(lengths), variants.counts, selected,
        trace_counts, last_variants,
    )  # fmt: skip
    return trace_counts, last_variants


@jit_entry_point
def _accumulate_orders(
    events: Int32s,
    offsets: Int64s,
    counts: Int64s,
    selected: Int64s,
    trace_counts: Int64s,
    last_variants: Int64s,
) -> None:
    for variant in selected:
        for earlier in range(offsets[variant], offsets[variant + 1]):
            for later in range(earlier + 1, offsets[variant + 1]):
                trace_counts[events[earlier], events[later]] += counts[variant]
                last_variants[events[earlier], events[later]] = variant
