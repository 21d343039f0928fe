"""The entry point of each trace, and the outcome of a trace whose log names none."""

from collections.abc import Collection

import polars as pl

from logdiff.arrays import compute_row_indices
from logdiff.traces import Variants
from logdiff.traces.attributes import set_attributes
from logdiff.traces.event_names import HTTP_METHOD, Severity, classify_severity, get_statuses

_ROUTE = rf"""\b{HTTP_METHOD} +"?/[^\s"',;)\]]*"""
_OUTCOMES = {int(severity): max(severity, Severity.INFO).name.lower() for severity in Severity}


def add_entry_points(
    table: pl.DataFrame, variants: Variants, message_names: Collection[str]
) -> pl.DataFrame:
    """Return `table` with the attribute `route`, and with the column `implied_outcome`.

    That is the entry point's HTTP status, or else the worst severity. The rows with spans have
    their route and `entry_status` already. Of the other rows, only those with an event in
    `message_names` are described, because the names of an event table state no severity.
    """
    has_spans = pl.col("has_spans").fill_null(False)
    if "has_spans" not in table.columns:
        table = table.with_columns(has_spans=False, entry_status=pl.lit(None, pl.String))
    names = pl.DataFrame({"name": variants.names}, {"name": pl.String}).with_columns(
        is_message=pl.col("name").is_in(list(message_names)),
        route=pl.col("name").str.extract(_ROUTE, 0).str.replace(r' +"?', " "),
    )
    needs_outcome = table["ends"].has_nulls()
    is_log = names["is_message"].any() or table["has_spans"].any()
    if not is_log or not (needs_outcome or names["route"].count()):
        return table.with_columns(implied_outcome=pl.lit(None, pl.String))
    summaries = _summarize_variants(variants, names).gather(table["variant"])
    routes = summaries.select(route=pl.when(~table["has_spans"].fill_null(False)).then("route"))
    if routes["route"].count():
        table = table.with_columns(set_attributes(table["attributes"], routes))
    status = pl.when(has_spans).then("entry_status").otherwise(summaries["status"])
    severity = summaries["severity"].replace_strict(_OUTCOMES, default=None, return_dtype=pl.String)
    is_described = has_spans | pl.lit(summaries["is_message"])
    return table.with_columns(
        implied_outcome=pl.when(is_described).then(pl.coalesce(status, severity))
    )


def _summarize_variants(variants: Variants, names: pl.DataFrame) -> pl.DataFrame:
    """Return the `route`, `status`, worst `severity` and `is_message` of each variant."""
    statuses = get_statuses(variants.names) if names["route"].count() else [None] * names.height
    status = pl.Series(statuses, dtype=pl.String).str.extract(r"^([1-5]\d\d)$")
    names = names.with_columns(status=status, severity=classify_severity(variants.names))
    events = names.drop("name").with_columns(pl.col("route", "status").cast(pl.Categorical))
    events = events[variants.events].with_columns(variant=compute_row_indices(variants.offsets))
    # A request is logged when it starts or when it ends; routes in between are outgoing calls.
    route = pl.col("route")
    entry_route = pl.coalesce(route.first(), route.last(ignore_nulls=True)).over("variant")
    is_entry_status = pl.col("entry_route").eq_missing(route.fill_null(pl.col("entry_route")))
    summaries = (
        events.with_columns(entry_route=entry_route)
        .with_columns(pl.when(is_entry_status, pl.col("entry_route").is_not_null()).then("status"))
        .group_by("variant")
        .agg(
            pl.col("severity", "is_message").max(),
            pl.col("status").last(ignore_nulls=True),
            route=pl.col("entry_route").first(),
        )
    )
    return (
        pl.select(variant=pl.int_range(len(variants), dtype=pl.Int32))
        .join(summaries, on="variant", how="left", maintain_order="left")
        .cast({"route": pl.String, "status": pl.String})
    )
