"""The features that are raised on a single trace."""

import re

import numpy as np

from logdiff.arrays import Int64s
from logdiff.features.kinds import EDIT_KINDS, FeatureKind, decode_features
from logdiff.features.space import FeatureSpace, encode_edges
from logdiff.findings.stratification import OBSERVED, CountTable


def list_forced_features(
    table: CountTable, space: FeatureSpace, *, is_hand_written: bool
) -> Int64s:
    """Return the observed violations of written rules, and deviations at critical events.

    Against a hand-written model, every deviation and every incomplete trace counts.
    """
    features = np.unique(table.features[table.hits[:, OBSERVED].any(1)])
    kinds, first, second, _ = decode_features(features)
    is_forced = (kinds == FeatureKind.RULE) & (first < space.written_rule_count)
    is_edit, is_new = np.isin(kinds, EDIT_KINDS), kinds == FeatureKind.NEW_EVENT
    first, second = first * (is_edit | is_new), second * is_edit
    is_deviation = is_edit | (is_new & space.unseen_mask[first])
    if is_hand_written:
        return features[is_forced | is_deviation | (kinds == FeatureKind.INCOMPLETE)]
    if not space.options.critical:
        return features[is_forced]
    patterns = (re.escape(pattern).replace(r"\*", ".*") for pattern in space.options.critical)
    pattern = re.compile("|".join(patterns), re.DOTALL)
    is_critical = np.array([*(bool(pattern.fullmatch(name)) for name in space.names), False])
    sources, targets = encode_edges(space.reference_counts, space.names)
    # The cheapest repair of a jump over a branch need not pass the branch's critical event.
    is_jump = (kinds == FeatureKind.SKIPPED_FROM) & np.isin(first, sources[is_critical[targets]])
    names_event = is_deviation & ~np.isin(kinds, (FeatureKind.SKIPPED_FROM, FeatureKind.SKIPPED_TO))
    is_named = is_critical[first] | ((kinds == FeatureKind.SWAPPED) & is_critical[second])
    return features[is_forced | is_jump | (names_event & is_named)]
