"""Trace counts by outcome, merchant, release and other attributes, for the filters.

The counts are joint, so any combination of filters gives an exact number. Where they would not fit
on the page, the attribute with the most values loses its rarest ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from logdiff.report.batch import JsonObject, PublishedBatch
from logdiff.report.limits import PageLimits, truncate_text

_STANDARD_ATTRIBUTES = ("outcome", "merchant", "release")
_MAX_ATTRIBUTES = 12
_MAX_VALUES = 2000
_ITEM_SCHEMA = {
    "item": pl.Int32,
    "run_id": pl.String,
    "finding_id": pl.String,
    "variant_id": pl.Int64,
}


@dataclass
class FilterableItems:
    """The runs, findings, groups and paths of a page. `count_cells` adds `cells` to each."""

    rows: list[JsonObject] = field(default_factory=list)
    members: list[tuple[int, str, str | None, int | None]] = field(default_factory=list)

    def add(
        self,
        row: JsonObject,
        run_id: str,
        finding_id: str | None = None,
        variant_ids: Sequence[int | None] = (None,),
    ) -> None:
        self.members += [(len(self.rows), run_id, finding_id, variant) for variant in variant_ids]
        self.rows.append(row)


def count_cells(batch: PublishedBatch, items: FilterableItems, limits: PageLimits) -> JsonObject:
    """Return the attributes and the segments: the combinations of their values that occur.

    A segment has a value's index, or null, per attribute. `cells` alternates segment and traces.
    """
    other_attributes = batch.fetch_frame("attributes", max_attributes=_MAX_ATTRIBUTES)[
        "name"
    ].to_list()
    batch.connection.register("page_items", pl.DataFrame(items.members, _ITEM_SCHEMA, orient="row"))
    cells = _expand_attributes(batch.fetch_frame("cells"), other_attributes)
    names = [*_STANDARD_ATTRIBUTES, *other_attributes]
    findings = sorted({item for item, _, finding_id, _ in items.members if finding_id})
    cells, values = _encode_values(cells, len(names), findings)
    cells, value_limits = _limit_cells(cells, [len(column) for column in values], limits.cells)

    columns = [str(attribute) for attribute in range(len(names))]
    segments = cells.select(columns).unique().sort(columns).with_row_index("segment")
    cells = cells.join(segments, on=columns, nulls_equal=True).sort("item", "segment")
    pairs = cells.group_by("item").agg("segment", "traces")
    for item, segment, traces in pairs.iter_rows():
        items.rows[item]["cells"] = [n for pair in zip(segment, traces, strict=True) for n in pair]
    attributes = [
        {
            "name": truncate_text(name, limits.characters),
            "values": [truncate_text(value, limits.characters) for value in column[:size]],
            "left_out": len(column) - size,
        }
        for name, column, size in zip(names, values, value_limits, strict=True)
    ]
    return {"attributes": attributes, "segments": segments.drop("segment").rows()}


def _expand_attributes(cells: pl.DataFrame, other_attributes: list[str]) -> pl.DataFrame:
    """Return `cells` with a column per attribute, named by index since the names are log text."""
    columns = [cells[name] for name in _STANDARD_ATTRIBUTES]
    if other_attributes:
        decoded = cells["attributes"].str.json_decode(
            pl.Struct(dict.fromkeys(other_attributes, pl.String))
        )
        columns += decoded.struct.unnest().get_columns()
    return cells.select("item", "traces", *(c.alias(str(i)) for i, c in enumerate(columns)))


def _encode_values(
    cells: pl.DataFrame, attribute_count: int, finding_items: list[int]
) -> tuple[pl.DataFrame, list[pl.Series]]:
    """Replace the values of `cells` by their ranks, by trace count in `finding_items` first."""
    columns = [str(attribute) for attribute in range(attribute_count)]
    weights = {
        "in_findings": pl.col("traces").filter(pl.col("item").is_in(finding_items)).sum(),
        "in_all": pl.col("traces").sum(),
    }
    ranked = pl.collect_all(
        cells.lazy()
        .drop_nulls(name)
        .group_by(name)
        .agg(**weights)
        .sort(*weights, name, descending=[True, True, False])
        for name in columns
    )
    values = [frame[name] for frame, name in zip(ranked, columns, strict=True)]
    ranks = (pl.col(column.name).cast(pl.Enum(column)).to_physical() for column in values)
    return cells.with_columns(rank.cast(pl.Int32) for rank in ranks), values


def _limit_cells(
    cells: pl.DataFrame, sizes: list[int], max_cells: int
) -> tuple[pl.DataFrame, list[int]]:
    value_limits = [min(size, _MAX_VALUES) for size in sizes]
    while True:
        columns = [
            pl.when(pl.col(str(i)) < size).then(str(i)) for i, size in enumerate(value_limits)
        ]
        cells = cells.group_by("item", *columns).agg(pl.col("traces").sum())
        if cells.height <= max_cells or not any(value_limits):
            return cells, value_limits
        widest = max(reversed(range(len(value_limits))), key=value_limits.__getitem__)
        value_limits[widest] //= 2
