"""Trace counts for each day of the store, so that planning never reads old traces again."""

import io
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import polars as pl

from logdiff.hashing import compute_digest
from logdiff.store import Store
from logdiff.store.table import PARTITION
from logdiff.store.tables.ingested import TRACES
from logdiff.traces import Completeness

logger = logging.getLogger(__name__)

# A cache: each row has a digest of the files that it was counted from.
_CACHE_FILE = "workflows/inventory.parquet"
_SCHEMA = pl.Schema(
    {
        PARTITION: pl.String(),
        "environment": pl.String(),
        "day": pl.Date(),
        "release": pl.String(),
        "traces": pl.Int64(),
        "complete": pl.Int64(),
        "checksum": pl.String(),
        "files": pl.String(),
    }
)


@dataclass(frozen=True, eq=False)
class PartitionStatistics:
    """A row for each environment, day and release."""

    rows: pl.DataFrame

    @classmethod
    def from_store(cls, store: Store) -> PartitionStatistics:
        file_digests = {
            partition: _hash_parts(*(path.rpartition("/")[2] for path in paths))
            for partition, paths in store.list_partition_files(TRACES).items()
            if partition.startswith(("live-", "test-"))
        }
        cached = store.read_file(_CACHE_FILE)
        rows = pl.read_parquet(cached) if cached else _SCHEMA.to_frame()
        rows = rows.filter(pl.col("files").is_in(list(file_digests.values())))
        if changed_partitions := file_digests.keys() - set(rows[PARTITION]):
            logger.info(
                "Counting the traces of %d new or changed partitions.", len(changed_partitions)
            )
            rows = pl.concat(
                [rows, _count_traces(store, {key: file_digests[key] for key in changed_partitions})]
            )
            rows.write_parquet(buffer := io.BytesIO())
            store.write_file(_CACHE_FILE, buffer.getvalue())
        return cls(rows.drop_nulls("day").sort("day", "release"))

    def get_trace_counts(self, environment: str, column: str) -> dict[str | None, dict[date, int]]:
        """Return `column`, `traces` or `complete`, by release and day for `environment`."""
        counts: dict[str | None, dict[date, int]] = {}
        rows = self.rows.filter(pl.col(column) > 0, environment=environment)
        for release, day, count in rows.select("release", "day", column).iter_rows():
            counts.setdefault(release, {})[day] = count
        return counts

    def count(self, environment: str, days: Sequence[date]) -> int:
        return int(
            self.rows.filter(pl.col("day").is_in(days), environment=environment)["traces"].sum()
        )

    def compute_fingerprints(self) -> dict[str, str]:
        """Return, by partition, a digest that changes with its traces but not on compaction."""
        entries = pl.concat_str("release", "traces", "complete", "checksum", ignore_nulls=True)
        grouped = self.rows.group_by(PARTITION).agg(entries.sort())
        return {partition: _hash_parts(*values) for partition, values in grouped.iter_rows()}


def _count_traces(store: Store, files: dict[str, str]) -> pl.DataFrame:
    content = pl.col("variant_id").cast(pl.Int128) + pl.col("started_at").dt.epoch().fill_null(0)
    return (
        store.scan(TRACES, files)
        .group_by(PARTITION, "day", "release")
        .agg(
            traces=pl.len(),
            complete=pl.col("completeness").eq(Completeness.COMPLETE.value).sum(),
            checksum=content.sum(),
        )
        .with_columns(
            environment=pl.col(PARTITION).str.head(4), files=pl.col(PARTITION).replace_strict(files)
        )
        .select(pl.col(name).cast(dtype) for name, dtype in _SCHEMA.items())
        .collect()
    )


def _hash_parts(*parts: str) -> str:
    return compute_digest("\n".join(parts), 12)
