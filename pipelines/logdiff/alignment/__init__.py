"""Variants and a specification to alignments."""

from logdiff.alignment.aligner import align_variants, replay_variants
from logdiff.alignment.alignments import Alignments, Move, SearchStatus

__all__ = ["Alignments", "Move", "SearchStatus", "align_variants", "replay_variants"]
