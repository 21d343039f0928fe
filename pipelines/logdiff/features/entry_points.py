"""Entry points: a trace's route if the log has one, else its first event."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from logdiff.arrays import Int8s, Int64s
from logdiff.features.padded_variants import PaddedVariants
from logdiff.traces.attributes import get_attribute
from logdiff.traces.event_names import Severity


@dataclass(frozen=True, eq=False)
class EntryPoints:
    """The reference's entry points, the most frequent first."""

    labels: tuple[str, ...]
    first_events: Int64s  # Per entry point: its most frequent first event.
    by_first_event: Int64s  # Per event code: the entry point that it most often starts, or -1.

    @classmethod
    def from_reference(
        cls,
        table: pl.DataFrame,
        canonical: PaddedVariants,
        names: tuple[str, ...],
        severities: Int8s,
    ) -> EntryPoints:
        variant, size = table["variant"].to_numpy(), canonical.boundary + 1
        first = canonical.events[canonical.offsets[:-1] + 1][variant]
        items, _ = canonical.first_events
        weights = np.bincount(variant, minlength=len(canonical.offsets) - 1)[canonical.rows[items]]
        # A trace that lost its first lines must not make an entry point of a later event.
        is_initial = 2 * np.bincount(first, minlength=size) > np.bincount(
            canonical.events[items], weights, size
        )
        # A trace that starts with a warning or an error has failed; it is no kind of traffic.
        is_initial[:-1] &= severities < Severity.WARNING
        initial_names = pl.Series([*names, None], dtype=pl.String).set(pl.Series(~is_initial), None)
        label = get_attribute(table, "route").fill_null(initial_names.gather(first))
        pairs = pl.DataFrame({"label": label, "event": first}).drop_nulls().group_by(pl.all()).len()
        pairs = pairs.with_columns(total=pl.col("len").sum().over("label"))
        pairs = pairs.sort("len", "label", "event", descending=[True, False, False])
        entries = pairs.unique("label", keep="first").sort(
            "total", "label", descending=[True, False]
        )
        pairs = pairs.join(entries.select("label").with_row_index(), "label", maintain_order="left")
        starts = pairs.unique("event", keep="first")
        by_first_event = np.full(size, -1)
        by_first_event[starts["event"].to_numpy()] = starts["index"].to_numpy()
        return cls(tuple(entries["label"]), entries["event"].to_numpy(), by_first_event)

    def assign(self, table: pl.DataFrame, canonical: PaddedVariants) -> Int64s:
        """Return the entry point of each trace, or -1 if the reference has none like it."""
        first = canonical.events[canonical.offsets[:-1] + 1][table["variant"].to_numpy()]
        indices = {label: index for index, label in enumerate(self.labels)}
        by_route = get_attribute(table, "route").replace_strict(
            indices, default=-1, return_dtype=pl.Int64
        )
        return np.where(by_route >= 0, by_route, self.by_first_event[first])
