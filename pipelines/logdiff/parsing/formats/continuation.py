"""Tell the lines that start a record from those that continue one, and merge the two."""

import polars as pl

from logdiff.parsing.records import FileParseContext

STACK_TRACE_LINE = (
    r"^(?:\s|$|Traceback|Caused by|During handling|The above exception|goroutine \d"
    r"|[\w.$]+(?:Error|Exception)\b)"
)
MAX_CONTINUATION_LINES = 2000

_MAX_TITLE_LINES = 20
_EXCEPTION_TYPE = (
    r"^\s*((?:[a-zA-Z_][\w$]*\.)*(?:[A-Z][\w$]*)?(?:Error|Exception))(?: \(\w+\))?(?::|$)"
)
_STACK_FRAME = rf'^\s*(?:Traceback |at |File "|Caused by|\.\.\. \d+ )|{_EXCEPTION_TYPE}'
_SQL_KEYWORD = r"(?:SELECT|INSERT|UPDATE|DELETE|MERGE|WITH|CREATE|ALTER)"
# The first line of a statement, or a prefix such as Hibernate's that announces one.
_SQL_START = rf"\b{_SQL_KEYWORD}\b|(?i:\b(?:statement|query|sql|execute \S+) *:)"
_TEXT = pl.col("text")


def find_broken_lines(
    rows: pl.DataFrame,
    start_mask: pl.Series,
    has_started: bool,
    context: FileParseContext,
    is_timed: bool,
) -> tuple[pl.Series, pl.Series]:
    """Return the masks of the lines that should have started a record, and of continuations.

    `start_mask` marks the lines that fit a layout. Other lines are counted in `context`; before
    the file's first record (`has_started`) they are titles. If not `is_timed`, only a stack
    trace may continue a record.
    """
    indices = start_mask.not_().arg_true()
    texts, starts = rows["text"][indices], start_mask.arg_true()
    is_title = indices < (0 if has_started else starts[0] if len(starts) else rows.height)
    is_broken = is_suspect = ~texts.str.contains(STACK_TRACE_LINE)
    if is_timed:
        signatures = _get_signatures(rows["text"][starts.head(200)])
        if not context.options.pattern:
            signatures = signatures.filter(signatures.str.contains("0"))
        is_broken = is_suspect & _get_signatures(texts).is_in(signatures.implode())
    is_broken |= is_title & is_suspect & (rows["line"][indices] > _MAX_TITLE_LINES)
    is_continuation = ~is_title & ~is_broken
    if id_pattern := context.options.trace_pattern:
        suspect_indices = indices.filter(is_continuation & is_suspect)
        if rows["text"][suspect_indices].str.contains(id_pattern).any():
            context.add_note(
                "some lines have a trace id but no known time, and continue the record before; "
                "if they are records, describe the layout with --pattern."
            )
    context.ignored += int((is_title & ~is_broken).sum())
    context.continuation += int(is_continuation.sum())
    return (
        start_mask.not_().scatter(indices, is_broken),
        start_mask.not_().scatter(indices, is_continuation),
    )


def _get_signatures(texts: pl.Series) -> pl.Series:
    """Return the character classes at the start of `texts`, by which a cut record is known."""
    return texts.str.head(6).str.replace_all(r"\d", "0").str.replace_all(r"\pL", "a")


def merge_continuations(
    rows: pl.DataFrame, continuation_mask: pl.Series, multiline_mask: pl.Series
) -> pl.DataFrame:
    """Add to `rows` the `details` and the `stack_type` of each record's continuation lines.

    `details` are the lines before any stack trace, for SQL statements and for the rows of
    `multiline_mask`. `stack_type` is the type of the exception that reached the logger.
    """
    owners = pl.when(~pl.lit(continuation_mask)).then(pl.int_range(pl.len())).forward_fill()
    lines = rows.select("text", owner=owners).filter(continuation_mask).drop_nulls()
    lines = lines.filter(pl.int_range(pl.len()).over("owner") < MAX_CONTINUATION_LINES)
    lines = lines.with_columns(is_frame=_TEXT.str.contains(_STACK_FRAME))
    exception = _TEXT.str.extract(_EXCEPTION_TYPE)
    # Python prints the outermost exception last; Java and .NET print it first.
    stacks = (
        lines.filter("is_frame")
        .select("owner", exception, is_python=_TEXT.str.starts_with("Traceback"))
        .group_by("owner")
        .agg(
            pl.when(pl.col("is_python").any())
            .then(_TEXT.drop_nulls().last())
            .otherwise(_TEXT.drop_nulls().first())
        )
    )
    distinct = lines["owner"].unique()
    is_joined = multiline_mask[distinct] | rows["text"][distinct].str.contains(_SQL_START)
    details = (
        lines.filter(pl.col("owner").is_in(distinct.filter(is_joined).implode()))
        .filter(pl.col("is_frame").cum_sum().over("owner") == 0)
        .group_by("owner")
        .agg(_TEXT.str.join("\n"))
    )
    return rows.with_columns(
        rows["text"].clear(rows.height).scatter(values["owner"], values["text"]).alias(name)
        for name, values in (("details", details), ("stack_type", stacks.drop_nulls()))
        if values.height
    )


def has_two_line_records(texts: pl.Series, start_mask: pl.Series) -> bool:
    """Return whether nearly every record among `texts` has its message on the next line."""
    is_message = ~start_mask & texts.str.contains(r"\S") & ~texts.str.contains(_STACK_FRAME)
    count = int((start_mask & is_message.shift(-1, fill_value=False)).sum())
    return count >= max(3, 0.9 * int(start_mask.sum()))
