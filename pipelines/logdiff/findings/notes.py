"""What a reader should know about a comparison, although it is no finding."""

import numpy as np

from logdiff.features.kinds import Feature, FeatureKind, decode_features
from logdiff.features.space import FeatureSpace
from logdiff.findings.feature_tests import FeatureTests
from logdiff.findings.hypothesis_tests import compute_odds_ratio
from logdiff.findings.scopes import Scopes
from logdiff.findings.stratification import OBSERVED, REFERENCE
from logdiff.formatting import format_count, format_percent, quote_name


def list_comparison_notes(space: FeatureSpace, scopes: Scopes, results: FeatureTests) -> list[str]:
    notes, sizes = [], scopes.group_sizes
    new_count = int(sizes[sizes[:, REFERENCE] == 0, OBSERVED].sum())
    if new_count and len(space.groups) > 1:
        notes.append(
            f"The reference lacks the {' and '.join(space.options.stratify_by)} of "
            f"{format_count(new_count, 'observed trace')}; these are compared with all of it."
        )
    is_entry = decode_features(results.features)[0] == FeatureKind.ENTRY_POINT
    is_shift = is_entry & results.increased & results.is_significant
    is_shift &= compute_odds_ratio(results.rates) >= space.options.min_odds_ratio
    if len(shifts := np.flatnonzero(is_shift)):
        feature = Feature.from_id(results.features[shifts[results.log_p[shifts].argmin()]])
        hits, totals = scopes.table.sum_hits(
            np.array([feature.id, Feature(FeatureKind.ENTERED).id])
        )
        reference, observed = map(format_percent, hits / totals)
        notes.append(
            f"The traffic mix has changed: {observed} of traces start at "
            f"{quote_name(space.entry_points.labels[feature.first])}, against {reference} in the "
            "reference. Each entry point is compared with itself."
        )
    return notes
