"""The changes of an ingest to the store: computed first, and written only if none is refused."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from datetime import date
from pathlib import Path
from tempfile import mkdtemp

import polars as pl

from logdiff.parsing import LineCounts
from logdiff.parsing.reader import collect_notes, count_duplicates, sum_line_counts
from logdiff.settings import Settings
from logdiff.stages.ingest.affected_partitions import METADATA_COLUMNS, find_affected_partitions
from logdiff.stages.ingest.partition_rebuild import PartitionRebuild
from logdiff.stages.ingest.staging import (
    ENVIRONMENTS,
    IngestPlan,
    StagedInput,
    build_file_rows,
    compute_settings_id,
)
from logdiff.stages.ingest.template_registry import TemplateRegistry
from logdiff.stages.ingest.untraced_events import save_untraced_events
from logdiff.store import Store
from logdiff.store.table import PARTITION
from logdiff.store.tables.ingested import FILES, FRAGMENTS, INGESTED, REJECTED_LINES, partition_day
from logdiff.traces.fragment_schema import FRAGMENT_SCHEMA

_FRAGMENTS_PER_BATCH = 40_000
_FILE_ID = pl.col("file_id")


@dataclass(frozen=True)
class IngestResult:
    days: list[date]  # The days that the input has traces of, or whose traces it changed.
    accounting: LineCounts
    files: int
    traces: dict[str, int] = field(default_factory=dict)  # On the rebuilt days, by completeness.
    notes: list[str] = field(default_factory=list)


def build_known_files_result(store: Store, plan: IngestPlan) -> IngestResult:
    """Return the result for the files that `store` already has; their lines are duplicates."""
    input_id = _FILE_ID.str.split("-").list.first()  # An archive's members have a suffix.
    known = store.scan(FILES, [INGESTED]).filter(input_id.is_in(plan["known"])).collect()
    lines = LineCounts(**{each.name: int(known[each.name].sum()) for each in fields(LineCounts)})
    days = known["days"].explode(empty_as_null=False).drop_nulls().unique().sort()
    return IngestResult(days.to_list(), lines.with_duplicates(lines.used), known.height)


class StoreUpdate:
    """Prepared changes. The constructor validates the input and writes only temporary files."""

    def __init__(
        self,
        store: Store,
        staged: StagedInput,
        plan: IngestPlan,
        settings: Settings,
        work_directory: Path,
    ) -> None:
        self._store, self._staged, self._plan, self._settings = store, staged, plan, settings
        self._stored_files = store.scan(FILES, [INGESTED]).drop(PARTITION).collect()
        self._is_reread = _FILE_ID.is_in([report.file_id for report in staged.reports])
        self._names = TemplateRegistry.from_store(store, staged.shapes, settings.naming)
        metadata = pl.concat(
            [
                FRAGMENT_SCHEMA.to_frame().select(METADATA_COLUMNS),
                *staged.load_fragments(METADATA_COLUMNS),
            ]
        )
        self._rebuilds = [
            self._prepare_rebuild(
                environment, metadata.filter(environment=environment), work_directory
            )
            for environment in ENVIRONMENTS
            if self._names.renamed or environment in metadata["environment"]
        ]

    def commit(self) -> IngestResult:
        """Write the changes, the file list last, so that the next ingest repeats a killed one."""
        store, reports = self._store, self._staged.reports
        known = build_known_files_result(store, self._plan)
        self._names.save_shapes(store)
        traces = sum((rebuild.commit(store) for rebuild in self._rebuilds), Counter[str]())
        self._names.save_naming(store)
        if used := [each for rebuild in self._rebuilds for each in rebuild.used]:
            reports = count_duplicates(reports, pl.concat(used))
        files = self._add_file_partitions(build_file_rows(reports, None))
        self._save_rejected(files)
        save_untraced_events(store, self._staged.untraced_counts, files["file_id"].to_list())
        store.replace_partition(
            FILES, pl.concat([self._stored_files.filter(~self._is_reread), files]), INGESTED
        )
        rebuilt = (partition_day(key)[1] for each in self._rebuilds for key in each.partitions)
        return IngestResult(
            sorted({*known.days, *filter(None, rebuilt)}),
            sum_line_counts(reports) + known.accounting,
            len(reports) + known.files,
            dict(traces),
            [*collect_notes(reports), *self._names.notes],
        )

    def _prepare_rebuild(
        self, environment: str, new: pl.DataFrame, work_directory: Path
    ) -> PartitionRebuild:
        store, options = self._store, self._settings.input
        affected = find_affected_partitions(store, environment, new, self._names.renamed, options)
        while True:
            stored = store.scan(FRAGMENTS, affected.partitions).drop(PARTITION)
            event_count = (
                stored.select(pl.col("digests").list.len().cast(pl.Int64).sum()).collect().item()
            )
            rebuild = PartitionRebuild(
                environment, affected, self._names.named, options, Path(mkdtemp(dir=work_directory))
            )
            rebuild.prepare_buckets(
                self._iterate_fragments(environment, new, stored),
                event_count + self._staged.event_count,
            )
            # A trace that split may have moved to a day whose other traces were not loaded.
            unloaded = (rebuild.partitions - affected.partitions) & store.list_partition_files(
                FRAGMENTS
            ).keys()
            if not unloaded:
                return rebuild
            affected.partitions.update(unloaded)

    def _iterate_fragments(
        self, environment: str, new: pl.DataFrame, stored: pl.LazyFrame
    ) -> Iterator[pl.DataFrame]:
        """Yield the new fragments, and the `stored` ones that they do not replace.

        A grown file replaces its truncated fragments, and those read with other settings.
        """
        for batch in self._staged.load_fragments():
            yield batch.filter(environment=environment).with_columns(new=True)
        outdated = self._stored_files.filter(
            pl.col("settings") != compute_settings_id(self._settings)
        )
        is_outdated = _FILE_ID.is_in(outdated["file_id"].implode())
        is_replaceable = pl.col("torn") | is_outdated
        position_columns = ["file", "line", "first_us"]
        # A streaming scan would read far ahead, and hold most of the day.
        for first in range(0, stored.select(pl.len()).collect().item(), _FRAGMENTS_PER_BATCH):
            batch = stored.slice(first, _FRAGMENTS_PER_BATCH).collect().filter(~self._is_reread)
            if batch.select(is_replaceable.any()).item():
                kept = batch.filter(is_replaceable).join(
                    new, position_columns, "anti", nulls_equal=True
                )
                renamed = _drop_renamed_copies(kept.filter(is_outdated), new)
                batch = pl.concat(
                    [batch.filter(~is_replaceable), kept.filter(~is_outdated), renamed]
                )
            yield batch.with_columns(new=False)

    def _add_file_partitions(self, files: pl.DataFrame) -> pl.DataFrame:
        """Add to `files` the environment and days of their traces, and the settings id."""
        days: dict[str, set[date]] = {file_id: set() for file_id in files["file_id"]}
        environments = dict.fromkeys(days, self._plan["environment"] or "live")
        for pairs in (each for rebuild in self._rebuilds for each in rebuild.days):
            for file_id, partition in pairs.iter_rows():
                environments[file_id], day = partition_day(partition)
                days[file_id].update([day] if day else [])
        return files.with_columns(
            environment=pl.Series(list(environments.values())),
            days=pl.Series([sorted(each) for each in days.values()], dtype=pl.List(pl.Date)),
            settings=pl.lit(compute_settings_id(self._settings)),
        )

    def _save_rejected(self, files: pl.DataFrame) -> None:
        stored = self._store.scan(REJECTED_LINES, [INGESTED]).drop(PARTITION).collect()
        # The last line of a file that has grown since was truncated, not invalid.
        grown = self._stored_files.join(files, on=["file", "environment"]).filter(
            pl.col("read_right") >= pl.col("read")
        )
        truncated_lines = grown.select("file_id", line="read")
        kept = stored.filter(~self._is_reread).join(truncated_lines, ["file_id", "line"], "anti")
        new = self._staged.rejected.join(files.select("file_id", "environment"), on="file_id")
        if new.height or kept.height < stored.height:
            lines = pl.concat([kept, new], how="diagonal")
            lines = lines.unique(["environment", "file", "line", "text"], keep="last")
            self._store.replace_partition(REJECTED_LINES, lines.sort("file", "line"), INGESTED)


def _drop_renamed_copies(outdated: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """Drop the `outdated` fragments that `new` has in full under another file name.

    Merging cannot recognize these copies, because other settings gave them other shapes.
    """
    # The key of a trace without an id is stable; that of a trace with one depends on its scope.
    for identity in (["key"], ["trace_id", "merchant"]):
        columns = [*identity, "line", "first_us"]
        ends = new.group_by(columns).agg(new_last_us=pl.col("last_us").max())
        outdated = (
            outdated.join(ends, columns, "left", nulls_equal=True, maintain_order="left")
            .filter((pl.col("new_last_us") < pl.col("last_us")).fill_null(True))
            .drop("new_last_us")
        )
    return outdated
