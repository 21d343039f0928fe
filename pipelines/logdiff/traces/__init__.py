"""Traces and their variants, as flat int32 events with offsets."""

from logdiff.traces.table import TRACE_SCHEMA, Completeness, Traces
from logdiff.traces.variants import Variants, hash_events, hash_sequences

__all__ = ["TRACE_SCHEMA", "Completeness", "Traces", "Variants", "hash_events", "hash_sequences"]
