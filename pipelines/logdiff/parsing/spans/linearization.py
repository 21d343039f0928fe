"""Traces that have spans, as event sequences with self times."""

import polars as pl

from logdiff.arrays import build_list_column, compute_offsets, encode_column
from logdiff.hashing import hash_strings
from logdiff.traces import hash_events
from logdiff.traces.attributes import set_attributes
from logdiff.traces.event_names import SERVICE_SEPARATOR, get_service
from logdiff.traces.fragment_schema import SpanKind

_IS_SPAN = pl.col("end_shape_id").is_not_null()
_CATCH_ALL_OPERATION = (
    r"^(?:(?:[A-Z]+ )?/\*+|(?:HTTP )?(?:GET|HEAD|POST|PUT|PATCH|DELETE)|ingress)$"
)
_SPECIFIC_ROUTE = r"^(?:[A-Z]+ )?/\w"


def linearize_traces(traces: pl.DataFrame, named: pl.DataFrame) -> pl.DataFrame:
    """Put the events of `traces`, merged fragments, in depth-first order if they have spans.

    `named` gives the `name` of each `shape_id`. Each span gets a start and an end event. `times`
    becomes the cumulative self time, so that its differences are the self times of the end
    events. These rows have `has_spans`; their `entry_status` and the attributes
    `route` and `service` describe the root span.
    """
    is_span = pl.element().struct.field("end_shape_id").is_not_null()
    span_mask = traces["spans"].list.eval(is_span).list.any().fill_null(False)
    if not span_mask.any():
        return traces
    linearized = _linearize_span_traces(traces.filter(span_mask), named)
    return pl.concat([linearized, traces.filter(~span_mask)], how="diagonal")


def _linearize_span_traces(traces: pl.DataFrame, named: pl.DataFrame) -> pl.DataFrame:
    from logdiff.parsing.spans import kernels

    nodes = _build_nodes(traces, _describe_names(named))
    # The parent id 0 marks a root, unless a span has that id.
    zero_id = hash_strings(pl.Series(["0"])).reinterpret(signed=True).item()
    has_parent_id = (pl.col("parent_span_id") != zero_id).fill_null(False)
    missing = (
        pl.when(has_parent_id | ~_IS_SPAN).then(kernels.UNKNOWN_PARENT).otherwise(kernels.NO_PARENT)
    )
    arrays = nodes.select(
        is_span=_IS_SPAN,
        parents=pl.col("parent").fill_null(missing),
        starts_us="times",
        ends_us=pl.max_horizontal("times", "end_us"),
        services="service_code",
        kinds=pl.col("kind").fill_null(0),
        name_ranks="name_rank",
        name_hashes="name_hash",
    )
    counts = nodes.group_by("trace_index", maintain_order=True).agg(pl.len(), spans=_IS_SPAN.sum())
    event_nodes, is_end, self_times_us, root_spans = kernels.linearize_trees(
        kernels.SpanNodes(**{column.name: column.to_numpy(writable=True) for column in arrays}),
        compute_offsets(counts["len"].to_numpy()),
    )
    events = nodes.select("shapes", "end_shape_id", "lines")[event_nodes].select(
        "lines",
        shapes=pl.when(pl.Series(is_end)).then("end_shape_id").otherwise("shapes"),
        times=pl.Series(self_times_us[event_nodes] * is_end).cum_sum(),
    )
    offsets = compute_offsets((counts["len"] + counts["spans"]).to_numpy())
    roots = nodes[root_spans]
    # A span is exported when it ends, so the edge of the input cuts off a trace's root first.
    is_inner_span = roots["kind"].is_in([SpanKind.INTERNAL, SpanKind.CLIENT, SpanKind.PRODUCER])
    lacks_root = roots.select(has_parent_id).to_series() & is_inner_span.fill_null(False)
    # A gateway has one operation for all requests, so the first route behind it is the entry point.
    routes = nodes.filter(_IS_SPAN, pl.col("operation").str.contains(_SPECIFIC_ROUTE))
    routes = routes.group_by("trace_index").agg(route=pl.col("operation").first())
    is_catch_all = pl.col("operation").str.contains(_CATCH_ALL_OPERATION)
    entry_points = roots.join(routes, on="trace_index", how="left", maintain_order="left").select(
        "service", route=pl.coalesce(pl.when(is_catch_all).then("route"), "operation")
    )
    return traces.with_columns(
        *(build_list_column(column, offsets) for column in events),
        attributes=set_attributes(traces["attributes"], entry_points),
        first_us=pl.coalesce("first_us", roots["times"]),
        has_spans=True,
        entry_status=roots["status"].str.extract(r"^(\d{3})$"),
        opens=pl.when(lacks_root).then(False).otherwise("opens"),
    )


def _describe_names(named: pl.DataFrame) -> pl.DataFrame:
    names = named.unique("shape_id").sort("name", "shape_id")
    services = pl.Series([get_service(name) for name in names["name"]], dtype=pl.String)
    return names.select(
        shapes="shape_id",
        service=services,
        service_code=pl.Series(encode_column(services)[1]),
        operation=pl.col("name").str.strip_prefix(
            pl.lit((services + SERVICE_SEPARATOR).fill_null(""))
        ),
        name_rank=pl.col("name").rank("dense").cast(pl.Int64),
        name_hash=pl.Series(hash_events(names["name"])),
    )


def _build_nodes(traces: pl.DataFrame, names: pl.DataFrame) -> pl.DataFrame:
    """Return a row for each span and log record, with the row index of its `parent` span."""
    lists = ("shapes", "times", "lines", "digests", "spans")
    nodes = (
        traces.select(lists)
        .with_row_index("trace_index")
        .explode(lists, empty_as_null=False)
        .unnest("spans")
        .join(names, on="shapes", maintain_order="left")
        # A log record without a time stands at the start of its span.
        .with_columns(pl.col("times").fill_null(0))
    )
    nodes = _drop_resent_spans(nodes)
    # Of nodes that start together, the enclosing span comes first; log records keep their order.
    span_keys = (pl.when(_IS_SPAN).then(key) for key in (-pl.col("end_us"), "name_rank", "span_id"))
    nodes = nodes.sort(
        "trace_index", "times", *span_keys, nulls_last=True, maintain_order=True
    ).with_columns(index=pl.int_range(pl.len()))
    span_key = ("trace_index", "span_id")
    # Zipkin gives a client span and its server span one id: the later is the earlier's child.
    spans = nodes.filter(_IS_SPAN, pl.col("span_id").is_not_null()).select(*span_key, "index")
    shared = spans.filter(pl.struct(span_key).is_duplicated())
    callers = shared.select("index", caller=pl.col("index").shift().over(span_key))
    parents = spans.unique(span_key, keep="last").select(
        "trace_index", enclosing_id="span_id", parent="index"
    )
    return (
        nodes.with_columns(
            enclosing_id=pl.when(_IS_SPAN).then("parent_span_id").otherwise("span_id")
        )
        .join(parents, on=["trace_index", "enclosing_id"], how="left", maintain_order="left")
        .join(callers, on="index", how="left", maintain_order="left")
        .with_columns(parent=pl.coalesce("caller", "parent"))
    )


def _drop_resent_spans(nodes: pl.DataFrame) -> pl.DataFrame:
    """Keep one of the n copies of a span, and one in n of the equal log records inside it."""
    record = pl.struct("trace_index", "span_id", "times", "shapes", "digests", "end_us")
    if not nodes.filter(_IS_SPAN).select(record.is_duplicated().any()).item():
        return nodes
    copy_count = pl.when(_IS_SPAN).then(pl.len().over(record))
    return (
        nodes.with_columns(copy_count=copy_count, copy_index=pl.int_range(pl.len()).over(record))
        .with_columns(pl.col("copy_count").max().over("trace_index", "span_id").fill_null(1))
        .filter(pl.col("copy_index") % pl.col("copy_count") == 0)
    )
