"""Rebuilding of day partitions from their fragments, one hash bucket of traces at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from logdiff.arrays import build_list_column, compute_offsets
from logdiff.hashing import hash_column
from logdiff.parsing.assembly.completeness import find_terminal_events
from logdiff.parsing.assembly.fragment_merge import MergedFragments, apply_links, merge_fragments
from logdiff.parsing.assembly.trace_builder import UnclassifiedTraces, build_traces
from logdiff.settings.input import InputOptions
from logdiff.stages.ingest.affected_partitions import AffectedPartitions, build_partition_key
from logdiff.store import Store
from logdiff.store.table import PARTITION
from logdiff.store.tables.ingested import FRAGMENTS, TRACES, VARIANTS
from logdiff.store.traces import build_trace_rows
from logdiff.traces import Variants

MAX_BUCKET_EVENTS = 2_000_000

_MAX_BUCKETS_IN_MEMORY = 2  # About 120 MB. More buckets are spilled to disk.
_NEW = pl.col("new")


@dataclass(eq=False)
class PartitionRebuild:
    """The affected partitions of one environment. Only `commit` writes to the store."""

    environment: str
    affected: AffectedPartitions
    named: pl.DataFrame
    options: InputOptions
    work_directory: Path
    partitions: set[str] = field(default_factory=set)  # The partitions of the merged traces.
    used: list[pl.DataFrame] = field(default_factory=list)  # Line counts of the new files.
    days: list[pl.DataFrame] = field(default_factory=list)  # The partitions of each new file.
    _cached_frames: dict[str, pl.DataFrame] | None = None
    _buckets: list[int] = field(default_factory=list)
    _event_counts: list[pl.DataFrame] = field(default_factory=list)
    _watermarks: list[pl.DataFrame] = field(default_factory=list)

    def prepare_buckets(self, batches: Iterable[pl.DataFrame], event_count: int) -> None:
        """Merge the fragments in `batches`, whose column `new` marks those not yet stored."""
        bucket_count = event_count // MAX_BUCKET_EVENTS + 1
        self._cached_frames = {} if bucket_count <= _MAX_BUCKETS_IN_MEMORY else None
        frame_names: dict[int, list[str]] = {}
        for number, batch in enumerate(batches):
            linked = apply_links(batch.lazy(), self.affected.links)
            keyed = linked.with_columns(bucket=hash_column("key") % bucket_count).collect()
            for (bucket,), rows in keyed.partition_by(
                "bucket", as_dict=True, include_key=False
            ).items():
                frame_names.setdefault(bucket, []).append(
                    self._save_frame(rows, f"{bucket}-{number}")
                )
        for bucket, names in sorted(frame_names.items()):
            self._prepare_bucket(bucket, pl.concat(map(self._load_frame, names)))
            for name in names:
                self._delete_frame(name)

    def commit(self, store: Store) -> Counter[str]:
        """Write the partitions, and return their trace counts by completeness.

        Each table is consistent after each step, and a rerun finds the same affected partitions.
        """
        partitions = self.affected.partitions | self.partitions
        counts: Counter[str] = Counter()
        if self._buckets:
            store.append(VARIANTS, self._select_new_variants(store, partitions))
        store.replace(TRACES, self._classify_traces(counts), partitions)
        store.replace(
            FRAGMENTS, (self._load_frame(f"fragments-{b}") for b in self._buckets), partitions
        )
        return counts

    def _prepare_bucket(self, bucket: int, rows: pl.DataFrame) -> None:
        merged = merge_fragments(rows.drop("new"), self.options)
        traces = merged.traces.with_columns(cohort=build_partition_key(self.environment))
        trace_partitions = traces.select("trace", pl.col("cohort").alias(PARTITION))
        fragment_partitions = merged.fragments.select("trace").join(
            trace_partitions, "trace", "left", maintain_order="left"
        )
        # Fragments whose lines were all rejected join into no trace.
        fragments = merged.fragments.with_columns(fragment_partitions[PARTITION]).drop_nulls(
            PARTITION
        )
        self._save_frame(fragments, f"fragments-{bucket}")
        self.partitions.update(trace_partitions[PARTITION].unique())
        self.used.append(_count_used_lines(rows, merged, self.options))
        keys = fragments.select("key", PARTITION).unique()
        self.days.append(
            rows.filter(_NEW).select("key", "file_id").join(keys, on="key").drop("key").unique()
        )
        unclassified = build_traces(traces, self.named, self.options)
        self._buckets.append(bucket)
        self._event_counts.append(unclassified.event_counts)
        self._watermarks.append(unclassified.watermarks)
        self._save_frame(unclassified.table, f"traces-{bucket}")
        variants = unclassified.variants
        self._save_frame(
            pl.DataFrame({"name": variants.names}, {"name": pl.String}), f"names-{bucket}"
        )
        codes = build_list_column(pl.Series(variants.events), variants.offsets)
        self._save_frame(
            pl.DataFrame({"codes": codes, "count": variants.counts}), f"variants-{bucket}"
        )

    def _load_traces(self, bucket: int) -> UnclassifiedTraces:
        rows = self._load_frame(f"variants-{bucket}")
        variants = Variants(
            tuple(self._load_frame(f"names-{bucket}")["name"]),
            np.array(rows["codes"].explode(empty_as_null=False), np.int32),
            compute_offsets(rows["codes"].list.len().to_numpy()),
            rows["count"].to_numpy(),
        )
        return UnclassifiedTraces(variants, self._load_frame(f"traces-{bucket}"))

    def _select_new_variants(self, store: Store, partitions: set[str]) -> Iterator[pl.DataFrame]:
        stored = store.scan(VARIANTS, partitions).select("variant_id", PARTITION).collect()

        def iterate_batches(stored: pl.DataFrame) -> Iterator[pl.DataFrame]:
            for unclassified in map(self._load_traces, self._buckets):
                pairs = unclassified.table.select(
                    "variant", pl.col("cohort").alias(PARTITION)
                ).unique()
                pairs = pairs.with_columns(
                    variant_id=unclassified.variants.ids[pairs["variant"].to_numpy()]
                )
                new = pairs.join(stored, on=stored.columns, how="anti")
                stored = pl.concat([stored, new.select(stored.columns)])
                yield new.with_columns(
                    unclassified.variants.take(new["variant"].to_numpy()).to_lists()
                )

        return iterate_batches(stored)

    def _classify_traces(self, counts: Counter[str]) -> Iterator[pl.DataFrame]:
        terminal_events = find_terminal_events(self._event_counts)
        watermarks = (
            pl.concat([self.affected.watermarks, *self._watermarks]).group_by("merchant").max()
        )
        for unclassified in map(self._load_traces, self._buckets):
            traces = unclassified.classify_traces(terminal_events, watermarks, self.options)
            counts.update(dict(traces.table["completeness"].value_counts().iter_rows()))
            yield build_trace_rows(traces).with_columns(
                unclassified.table["cohort"].alias(PARTITION)
            )

    def _save_frame(self, rows: pl.DataFrame, name: str) -> str:
        if self._cached_frames is None:
            rows.write_ipc(self.work_directory / name)
        else:
            self._cached_frames[name] = rows
        return name

    def _load_frame(self, name: str) -> pl.DataFrame:
        return (
            pl.read_ipc(self.work_directory / name)
            if self._cached_frames is None
            else self._cached_frames[name]
        )

    def _delete_frame(self, name: str) -> None:
        if self._cached_frames is None:
            (self.work_directory / name).unlink()
        else:
            del self._cached_frames[name]


def _count_used_lines(
    rows: pl.DataFrame, merged: MergedFragments, options: InputOptions
) -> pl.DataFrame:
    """Return the number of `lines` of each new file, and how many the store lacked (`kept`)."""
    is_new = pl.col("file_id").is_in(rows.filter(_NEW)["file_id"].unique().implode())
    used = merged.used.filter(is_new).cast({"lines": pl.Int64, "kept": pl.Int64})
    if rows["new"].all() or used.is_empty():
        return used
    shared = rows.filter((_NEW.any() & ~_NEW.all()).over("key"))
    stored_count = merge_fragments(shared.filter(~_NEW).drop("new"), options).used["kept"].sum()
    merged_counts = merge_fragments(shared.drop("new"), options).used.cast({"kept": pl.Int64})
    # If a new copy replaces a stored one, its lines still count as duplicates.
    displaced = max(0, int(stored_count) - int(merged_counts.filter(~is_new)["kept"].sum()))
    cumulative_count = pl.col("kept").cum_sum().clip(0, displaced)
    corrections = (
        merged_counts.filter(is_new)
        .sort("file_id")
        .select(
            "file_id",
            lines=pl.lit(0, pl.Int64),
            kept=cumulative_count.shift(fill_value=0) - cumulative_count,
        )
    )
    return pl.concat([used, corrections])
