"""Features from temporal rules."""

from collections.abc import Iterator

import numpy as np

from logdiff.features.bucket import Bucket
from logdiff.features.event_counts import IS_INCOMPLETE
from logdiff.features.kinds import FeatureKind, encode_features
from logdiff.features.occurrences import Occurrences

# Rules are checked in blocks, each of which holds an outcome for every rule and trace.
_MAX_OUTCOME_COUNT = 1 << 24


def extract_rule_violations(bucket: Bucket) -> Iterator[Occurrences]:
    """Check each rule with renames undone, unless the rule names a renamed event's new name.

    A trace that never ended can violate a written rule. Mined rules need uncensored traces.
    """
    space, censored = bucket.space, bucket.censored
    if not space.rules or not len(bucket.traces):
        return
    from logdiff.rules.kernels import VIOLATED
    from logdiff.rules.rule import check_rules, requires_timestamps

    new_names = {
        space.names[e] for e in range(space.boundary) if space.get_renamed_code(e) is not None
    }
    rules_by_input: dict[tuple[bool, bool], list[int]] = {}
    for index, rule in enumerate(space.rules):
        key = (not new_names.isdisjoint(rule.events), requires_timestamps(rule))
        rules_by_input.setdefault(key, []).append(index)
    is_incomplete = bucket.table.select(IS_INCOMPLETE).to_series().to_numpy()
    is_cut = (censored.head_mask | censored.tail_mask)[censored.trace_rows] & ~is_incomplete
    is_uncensored = censored.uncensored_mask[censored.trace_rows]
    block_size = max(_MAX_OUTCOME_COUNT // len(bucket.traces), 1)
    for (is_as_logged, is_timed), indices in rules_by_input.items():
        sequences = bucket.logged if is_as_logged else bucket.renamed
        variants = sequences.to_variants(space.names, bucket.traces.variants.counts)
        # Without a deadline, the traces of one row of `censored` all have the same outcome.
        trace_rows = np.arange(len(bucket.traces)) if is_timed else censored.trace_rows
        _, traces = np.unique(trace_rows, return_index=True)
        row_variants = bucket.traces.variant[traces]
        gaps_ms = bucket.table["gaps_ms"] if is_timed else None
        for start in range(0, len(indices), block_size):
            block = np.array(indices[start : start + block_size])
            rules = [space.rules[index] for index in block]
            outcomes = check_rules(rules, variants, row_variants, gaps_ms).T
            outcomes = outcomes * np.where(
                block < space.written_rule_count, ~is_cut[traces, None], is_uncensored[traces, None]
            )
            for kind, mask in (
                (FeatureKind.RULE_APPLIES, outcomes > 0),
                (FeatureKind.RULE, outcomes == VIOLATED),
            ):
                rows, columns = np.nonzero(mask)
                items = bucket.last_items[traces][rows]
                yield Occurrences(trace_rows, rows, encode_features(kind, block)[columns], items)
