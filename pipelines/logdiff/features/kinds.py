"""Feature ids. A feature is a predicate on a trace; another feature is its denominator."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from logdiff.arrays import Int64s

_CODE_BITS, _LEVEL_BITS = 24, 8


class FeatureKind(IntEnum):
    """`first` and `second` are event codes, unless a comment says otherwise."""

    # Denominators.
    SETTLED = 0  # The trace is complete or incomplete.
    UNCENSORED = 1  # It is complete, and the input covers all of its likely duration.
    ENTERED = 2  # Its start is not censored.
    PRESENT = 3  # It logs or skips `first`.
    REACHED = 4  # It logs `first` early enough for the input to hold the next event.
    MEETING = 5  # The concurrent events `first` and `second` are adjacent, in either order.
    TIMED = 6  # It has a duration from `first` to `second`.
    RULE_APPLIES = 7  # `first` is the index of a rule.

    # These describe other features and are not tested.
    ABOVE_QUANTILE = 8  # The duration exceeds the reference's quantile `level`.
    CUT = 9  # It deviates at a censored end, so its edits are left out.
    MOVED_FROM = 10  # Where the model expects the moved event `first`.

    # Behaviour that the reference lacks, or nearly so.
    NEW_EVENT = 11
    ADDED = 12
    SKIPPED = 13
    SKIPPED_FROM = 14  # Anything is skipped after `first`.
    SKIPPED_TO = 15  # Anything is skipped before `first`.
    MOVED = 16
    SWAPPED = 17  # `first` comes directly before `second`, and the model expects it after.
    NEW_EDGE = 18  # `second` directly follows `first`, in logged order.

    # Rates of known behaviour.
    EDGE = 19  # `second` directly follows `first`, in canonical order.
    ENTRY_POINT = 20  # `first` is the index of an entry point.
    EVENT = 21
    REPEAT = 22  # `first` occurs at least `REPEAT_COUNTS[level]` times.
    ORDER = 23  # The concurrent event `first` comes directly before `second`.
    LAST_EVENT = 24
    OUTCOME = 25  # `first` is the index of an outcome that the last event does not decide.
    INCOMPLETE = 26
    DEVIATION = 27  # The model does not accept the trace.
    SLOW = 28  # The duration exceeds quantile `level` by the minimum slowdown.
    RULE = 29  # The trace violates the rule with index `first`.


SKIP_KINDS = (FeatureKind.SKIPPED, FeatureKind.SKIPPED_FROM, FeatureKind.SKIPPED_TO)
EDIT_KINDS = (FeatureKind.ADDED, *SKIP_KINDS, FeatureKind.MOVED, FeatureKind.SWAPPED)

# The kind of each tested kind's denominator, and how many event codes the two share.
_DENOMINATORS = {
    FeatureKind.NEW_EVENT: (FeatureKind.SETTLED, 0),
    **dict.fromkeys((*EDIT_KINDS, FeatureKind.NEW_EDGE), (FeatureKind.PRESENT, 1)),
    FeatureKind.EDGE: (FeatureKind.REACHED, 1),
    FeatureKind.ENTRY_POINT: (FeatureKind.ENTERED, 0),
    FeatureKind.EVENT: (FeatureKind.UNCENSORED, 0),
    FeatureKind.REPEAT: (FeatureKind.EVENT, 1),
    FeatureKind.ORDER: (FeatureKind.MEETING, 2),
    FeatureKind.LAST_EVENT: (FeatureKind.UNCENSORED, 0),
    FeatureKind.OUTCOME: (FeatureKind.UNCENSORED, 0),
    FeatureKind.INCOMPLETE: (FeatureKind.SETTLED, 0),
    FeatureKind.DEVIATION: (FeatureKind.SETTLED, 0),
    FeatureKind.ABOVE_QUANTILE: (FeatureKind.TIMED, 2),
    FeatureKind.SLOW: (FeatureKind.TIMED, 2),
    FeatureKind.RULE: (FeatureKind.RULE_APPLIES, 1),
}


class Feature(NamedTuple):
    kind: FeatureKind
    first: int = 0
    second: int = 0
    level: int = 0

    @classmethod
    def from_id(cls, feature_id: int) -> Feature:
        kind, first, second, level = map(int, decode_features(np.int64(feature_id)))
        return cls(FeatureKind(kind), first, second, level)

    @property
    def id(self) -> int:
        return int(encode_features(*self))


def encode_features(
    kind: ArrayLike, first: ArrayLike = 0, second: ArrayLike = 0, level: ArrayLike = 0
) -> Int64s:
    """Pack the parts of features into ids, which sort by `kind`, `first`, `second` and `level`."""
    packed = (np.asarray(kind, np.int64) << _CODE_BITS) + np.asarray(first)
    return (((packed << _CODE_BITS) + np.asarray(second)) << _LEVEL_BITS) + np.asarray(level)


def decode_features(feature_ids: ArrayLike) -> tuple[Int64s, Int64s, Int64s, Int64s]:
    """Return the kind, first code, second code and level of each of `feature_ids`."""
    packed, level = np.divmod(feature_ids, 1 << _LEVEL_BITS)
    packed, second = np.divmod(packed, 1 << _CODE_BITS)
    kind, first = np.divmod(packed, 1 << _CODE_BITS)
    return kind, first, second, level


def get_denominators(feature_ids: Int64s) -> Int64s:
    """Return the id of each feature's denominator, or -1 for a feature that has none."""
    table = np.array([_DENOMINATORS.get(kind, (-1, 0)) for kind in FeatureKind])
    kind, first, second, _ = decode_features(feature_ids)
    denominator, shared_count = table[kind].T
    swap_mask = (kind == FeatureKind.ORDER) & (first > second)
    first, second = np.where(swap_mask, second, first), np.where(swap_mask, first, second)
    ids = encode_features(denominator, first * (shared_count > 0), second * (shared_count > 1))
    return np.where(denominator < 0, -1, ids)
