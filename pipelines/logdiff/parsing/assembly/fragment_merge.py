"""Merging of fragments into traces. The result is independent of their arrival order."""

from dataclasses import dataclass
from datetime import timedelta
from itertools import takewhile

import polars as pl

from logdiff.parsing.assembly.fragments import EVENT_LISTS
from logdiff.parsing.sources import get_file_sort_key
from logdiff.settings.input import InputOptions
from logdiff.traces.attributes import merge_attributes
from logdiff.traces.fragment_schema import SPAN_SCHEMA

_MICROSECOND = timedelta(microseconds=1)
_EVENT_COUNT = pl.col("lines").list.len()
# Equal for the files of one rotated set, such as app.log, app.log.1 and app.log.2.gz.
_LOG_NAME = pl.col("file").str.replace(r"\.\d{1,3}(\.log)?(?:\.(?:gz|zstd?|bz2|xz))?$", "${1}")


@dataclass(frozen=True)
class MergedFragments:
    traces: pl.DataFrame  # In the fragment schema, with the number `trace`.
    fragments: pl.DataFrame  # The deduplicated fragments, each with its `trace`.
    used: pl.DataFrame  # For each `file_id`, the counts of input `lines` and of those `kept`.


def link_fragments(boundary_fragments: pl.DataFrame, options: InputOptions) -> pl.DataFrame:
    """Link the fragments that start before their file to those that end after another file.

    Returns the `key` of each linked head fragment, with its `new_key` and `new_id`.
    """
    timeout_us = options.open_for // _MICROSECOND
    heads = boundary_fragments.filter(
        "head", pl.col("trace_id") == pl.format("{}:{}", "file", "line")
    )
    tails = boundary_fragments.filter("tail").select("scope", "key", "trace_id", "file", "last_us")
    pairs = heads.join(tails, on="scope", suffix="_tail").filter(
        (pl.col("first_us") - pl.col("last_us_tail")).is_between(0, timeout_us),
        pl.col("key") != pl.col("key_tail"),
    )
    # If several terminals rotate their logs at once, the most similar path identifies the terminal.
    similarities = [
        _compute_path_similarity(*files) for files in pairs.select("file", "file_tail").iter_rows()
    ]
    pairs = pairs.with_columns(likeness=pl.Series(similarities, dtype=pl.Int64))
    best_matches = pairs.filter(pl.col("likeness") == pl.col("likeness").max().over("key"))
    best_matches = best_matches.sort("trace_id_tail").unique(["key", "key_tail"], keep="first")
    links = {
        key: (tail, name)
        for key, tail, name in best_matches.filter(pl.col("key").is_unique())
        .select("key", "key_tail", "trace_id_tail")
        .iter_rows()
    }
    rows = []
    for key, (tail, name) in links.items():
        for _ in links:  # A trace may span several files.
            if tail not in links:
                break
            tail, name = links[tail]
        rows.append((key, tail, name))
    return pl.DataFrame(rows, dict.fromkeys(("key", "new_key", "new_id"), pl.String), orient="row")


def apply_links(fragments: pl.LazyFrame, links: pl.DataFrame) -> pl.LazyFrame:
    if links.is_empty():
        return fragments
    key = pl.col("key")
    return fragments.with_columns(
        key.replace(links["key"], links["new_key"]),
        trace_id=key.replace_strict(links["key"], links["new_id"], default=pl.col("trace_id")),
    )


def merge_fragments(fragments: pl.DataFrame, options: InputOptions) -> MergedFragments:
    """Deduplicate `fragments`, and join those of one trace."""
    input_counts = fragments.select("file_id", lines=_EVENT_COUNT).group_by("file_id").sum()
    is_unique_key = fragments["key"].is_unique()
    if is_unique_key.all():
        traces = fragments.with_row_index("trace")
        return MergedFragments(traces, traces, input_counts.with_columns(kept="lines"))
    single = fragments.filter(is_unique_key).with_row_index("trace")
    parts = _drop_copies(_drop_truncated_copies(_rank_fragments(fragments.filter(~is_unique_key))))
    parts = _assign_trace_numbers(parts, options, single.height)
    is_whole_trace = parts["trace"].is_unique()
    joined, kept = _join_fragments(parts.filter(~is_whole_trace))
    single = pl.concat([single, parts.filter(is_whole_trace).select(single.columns)])
    kept = pl.concat([kept, single.select("file_id", kept=_EVENT_COUNT)]).group_by("file_id").sum()
    return MergedFragments(
        pl.concat([single, joined.select(single.columns)]),
        pl.concat([single, parts.filter(~is_whole_trace).select(single.columns)]),
        input_counts.join(kept, on="file_id", how="left").fill_null(0),
    )


def _compute_path_similarity(first_path: str, second_path: str) -> int:
    """Return the length of the common prefix plus that of the common suffix of two paths."""
    ends = (
        zip(first_path, second_path, strict=False),
        zip(first_path[::-1], second_path[::-1], strict=False),
    )
    return sum(1 for pairs in ends for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _rank_fragments(parts: pl.DataFrame) -> pl.DataFrame:
    """Add `rank`, the index of the file in name order, and `part`, the fragment's index."""
    files = sorted(
        parts.select("file", "file_id").unique().rows(),
        key=lambda f: (get_file_sort_key(f[0]), f[1]),
    )
    ranks = {file_id: rank for rank, (_, file_id) in enumerate(files)}
    rank = pl.col("file_id").replace_strict(ranks, return_dtype=pl.UInt32)
    return parts.with_columns(rank=rank).sort("rank", "line").with_row_index("part")


def _drop_truncated_copies(parts: pl.DataFrame) -> pl.DataFrame:
    """Drop each fragment with a rejected or truncated line that another file has intact."""
    summaries = parts.select(
        "part",
        "key",
        "first_us",
        "rank",
        "damaged",
        "torn",
        size=_EVENT_COUNT,
        last=pl.col("shapes").list.last(),
    )
    pairs = summaries.filter(pl.col("damaged") | pl.col("torn")).join(
        summaries.filter(~pl.col("damaged")),
        on=["key", "first_us"],
        nulls_equal=True,
        suffix="_other",
    )
    longer = pl.col("size_other") > pl.col("size")
    finished = (pl.col("size_other") == pl.col("size")) & ~pl.col("damaged") & ~pl.col("torn_other")
    superseded = pairs.filter(
        pl.col("rank") != pl.col("rank_other"),
        longer | finished,
        pl.col("first_us").is_not_null() | pl.col("damaged"),
    )
    return parts.join(superseded, on="part", how="anti", maintain_order="left")


def _drop_copies(parts: pl.DataFrame) -> pl.DataFrame:
    """Drop each fragment that equals, or is a prefix of, a fragment of another file."""
    candidates = parts.filter(
        pl.col("rank").n_unique().over("key", "first_us") > 1, _EVENT_COUNT > 0
    )
    if candidates.is_empty():
        return parts
    candidates = candidates.with_columns(log_name=_LOG_NAME)
    group = ["key", "first_us", "repeat"]
    # Equal traces of one file are not duplicates: each is a copy of at most one other.
    candidates = candidates.with_columns(
        repeat=pl.int_range(pl.len()).over("key", "first_us", "rank")
    )
    best_matches = candidates.sort(_EVENT_COUNT, "rank", descending=[True, False]).unique(
        group, keep="first"
    )
    compared = ("shapes", "times", "digests")
    pairs = candidates.join(
        best_matches.select(*group, "part", "log_name", "file", "line", *compared),
        on=group,
        nulls_equal=True,
        suffix="_best",
    )
    # Rotation renames a file, so a copy within one rotated set starts at the same line.
    is_across_rotation = pl.all_horizontal(
        pl.col("log_name") == pl.col("log_name_best"),
        pl.col("file") != pl.col("file_best"),
        pl.col("line") != pl.col("line_best"),
    )
    copies = pairs.filter(
        ~is_across_rotation,
        pl.col("part") != pl.col("part_best"),
        *(
            pl.col(f"{name}_best").list.head(_EVENT_COUNT).eq_missing(pl.col(name))
            for name in compared
        ),
    )
    remaining = parts.join(copies.select("part"), on="part", how="anti", maintain_order="left")
    # The others may be copies of each other.
    others = remaining.join(
        best_matches.select("part"), on="part", how="anti", maintain_order="left"
    )
    return pl.concat([best_matches.select(parts.columns), _drop_copies(others)])


def _assign_trace_numbers(parts: pl.DataFrame, options: InputOptions, first: int) -> pl.DataFrame:
    """Add `trace`, from `first`; a start marker or a reused id starts a new trace."""
    opens = pl.col("opens").fill_null(False)
    timed_opens = opens & pl.col("first_us").is_not_null()
    parts = parts.sort("key", "first_us", ~timed_opens, "rank", "line")
    starts_trace = pl.col("key").ne_missing(pl.col("key").shift()) | opens
    idle_us = pl.col("first_us") - pl.col("last_us").cum_max().shift().over("key")
    is_reopened = pl.col("closed").shift() & (
        pl.col("opening") == pl.col("opening").first().over("key")
    )
    starts_trace |= (is_reopened & (idle_us > options.open_for // _MICROSECOND)).fill_null(False)
    if options.idle_gap:
        starts_trace |= (idle_us > options.idle_gap // _MICROSECOND).fill_null(False)
    return parts.with_columns(trace=starts_trace.cum_sum() - 1 + first)


def _add_sources(parts: pl.DataFrame) -> pl.DataFrame:
    """Add `source`, which is equal for fragments that cannot hold copies of each other's lines.

    These are the fragments of one file, and consecutive fragments of one rotated set.
    """
    rotated_set = ("trace", "log_name")
    previous_end_us = pl.col("last_us").shift().over(rotated_set, order_by=["first_us", "rank"])
    is_rotated = (pl.col("file").n_unique() == pl.col("rank").n_unique()) & ~pl.col(
        "overlaps"
    ).any()
    return (
        parts.with_columns(log_name=_LOG_NAME)
        .with_columns(overlaps=pl.col("first_us") < previous_end_us)
        .with_columns(is_rotated=is_rotated.over(rotated_set))
        .with_columns(
            source=pl.when("is_rotated")
            .then(pl.col("rank").min().over(rotated_set))
            .otherwise("rank")
        )
    )


def _join_fragments(parts: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return one row for each trace of `parts`, and the number of lines `kept` per file."""
    event_lists = [*EVENT_LISTS]
    if parts["spans"].count():
        event_lists.append("spans")
        no_spans = pl.lit(None, SPAN_SCHEMA).repeat_by(_EVENT_COUNT)
        parts = parts.with_columns(pl.coalesce("spans", no_spans))
    events = (
        _add_sources(parts)
        .select("trace", "rank", "source", *event_lists, home=pl.col("rank").first().over("trace"))
        .explode(*event_lists, empty_as_null=False)
        .with_row_index("place")
    )
    if (events["rank"] != events["home"]).any():
        # An event counts as often as the source that has it most often; without a time, nothing
        # shows that two events are one.
        event_key = ["trace", "times", "shapes", "digests"]
        repeat = pl.int_range(pl.len()).over(*event_key, "source")
        first = pl.struct(*event_key, repeat.alias("repeat")).is_first_distinct()
        events = events.filter(first | pl.col("times").is_null())
    lists = (
        events.sort("trace", "times", "place")
        .with_columns(pl.when(pl.col("rank") == pl.col("home")).then("lines"))
        .group_by("trace")
        .agg(*event_lists)
    )
    first_value_columns = (
        "key",
        "scope",
        "trace_id",
        "file",
        "file_id",
        "line",
        "first_us",
        "opens",
        "head",
    )
    traces = parts.group_by("trace").agg(
        pl.col(*first_value_columns, "opening").first(),
        pl.col("environment", "merchant", "release").drop_nulls().first(),
        pl.col("attributes").drop_nulls().unique(maintain_order=True).str.join(),
        pl.col("outcome").drop_nulls().last(),
        pl.col("last_us", "ends", "damaged", "torn").max(),
        pl.col("abandoned", "tail", "closed").last(),
    )
    traces = traces.with_columns(merge_attributes(pl.col("attributes")))
    if "spans" not in event_lists:
        lists = lists.with_columns(spans=pl.lit(None, parts.schema["spans"]))
    files = parts.select("rank", "file_id").unique()
    kept = events.group_by("rank").len("kept").join(files, on="rank").select("file_id", "kept")
    return traces.join(lists, on="trace"), kept
