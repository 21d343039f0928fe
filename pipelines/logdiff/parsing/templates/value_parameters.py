"""Parameters among the values of a message: identifiers, lists of them, `key=value` and quotes.

Messages that are equal except for their values have one signature. A position of a signature
becomes a parameter if it has enough distinct values, whatever the other positions hold. Its
template is the signature with `PARAMETER` at each such position and `CONSTANT` at the others.
"""

import polars as pl

from logdiff.parsing.templates.default_masks import MASK
from logdiff.parsing.templates.keywords import BEHAVIOUR_KEY, PROTECTED_TOKEN, STEP_WORD
from logdiff.parsing.templates.parameter_limits import (
    MAX_STEP_WORD_RATE,
    ROUTE,
    SERVICE_PREFIX,
    STEP_FACTOR,
    is_kept,
)
from logdiff.settings.naming import NamingOptions

PARAMETER, CONSTANT = "<~>", "<=>"

_ATOM = r"""(?:<\*>|\w'\w|[^\s=:,;()\[\]{}"'|<>])+"""
_LIST_ITEM = r"(?:[\w-]*<\*>[\w-]*|-)"
_BRACKETED_LIST = rf"[(\[]{_LIST_ITEM}(?:,? ?{_LIST_ITEM})*[)\]]"
_TOKEN = (
    rf"""{SERVICE_PREFIX}|"{ROUTE}[^"]*"|{ROUTE}|"[^"]*"|'[^']*'"""
    rf"|{_BRACKETED_LIST}|[(\[]{_ATOM}[)\]]|{_ATOM}|[\s,;:]+|."
)
_DATA_FILE_EXTENSIONS = "exe dll so jar txt csv tsv xml tmp dat bin zip gz tar pdf png jpg jpeg gif"
# An identifier is a token with a masked number, unless it has only one and ends in a word, as
# `api.<*>.create` does. So are the name of a data file, and "-" for an absent value.
_IDENTIFIER = (
    rf"^(?:\S*<\*>[\W_]*[A-Za-z]{{0,2}}[\W_]*|(?:\S*<\*>){{2}}\S*|-|{_BRACKETED_LIST}"
    rf"|\S+\.(?i:{'|'.join(_DATA_FILE_EXTENSIONS.split())})\W*)$"
)
_SEPARATOR = r"^[\s,;:]+$"
_FIELD_NAME = r"^[A-Za-z]+(?:[a-z][A-Z]|_)\w+$"  # Unlike a word of a sentence.
_COMPOUND = r"\w[./@-]\w|<\*>"


def find_value_templates(texts: pl.Series, options: NamingOptions) -> tuple[str, ...]:
    """Return the templates of the signatures, among the distinct `texts`, that have a parameter."""
    token, required_count = pl.col("token"), options.slot_values
    values = token.filter(~pl.col("is_protected")).unique()
    is_step = values.str.contains(STEP_WORD).mean() > MAX_STEP_WORD_RATE
    is_behaviour = pl.col("key").first().str.contains(BEHAVIOUR_KEY)
    is_phrase = values.str.contains(" ", literal=True).any()
    word_count = pl.col("signature").first().str.count_matches(r"\w\w+")
    min_value_count = (
        pl.when(pl.col("is_identifier").all() & (word_count > 1))
        .then(2)
        .when(is_behaviour | (word_count < 2))
        .then(required_count * STEP_FACTOR)
        # A number in the same position shows that the program prints a variable there.
        .when(pl.col("is_identifier").any() & pl.col("is_delimited").any())
        .then(2)
        .when(is_step)
        .then(required_count * STEP_FACTOR)
        .when(pl.col("is_delimited").all() & ~is_phrase)
        .then(max(2, required_count // 4))
        .when(pl.col("is_identifier").any() & ~is_phrase)
        .then(max(2, required_count // 4))
        .otherwise(required_count)
    )
    positions = (
        _split_values(texts, options)
        .group_by("signature", "position")
        .agg(
            literal=pl.when(pl.col("is_value").not_()).then(token).first(),
            is_parameter=pl.col("is_value").first() & (values.len() >= min_value_count),
        )
        .filter(pl.col("is_parameter").any().over("signature"))
        .sort("signature", "position")
    )
    marker = pl.when("is_parameter").then(pl.lit(PARAMETER)).otherwise(pl.lit(CONSTANT))
    templates = positions.group_by("signature").agg(pl.coalesce("literal", marker).str.join())
    return tuple(templates["literal"].sort())


def apply_value_templates(
    texts: pl.Series, templates: list[str], options: NamingOptions
) -> pl.Series:
    """Mask the values of the distinct `texts` that are parameters in one of `templates`."""
    template = pl.col("template")
    parameters = (
        pl.DataFrame({"template": templates})
        .select(
            signature=template.str.replace_all(PARAMETER, CONSTANT, literal=True),
            marker=template.str.extract_all(f"{PARAMETER}|{CONSTANT}"),
        )
        .with_columns(value_index=pl.int_ranges(1, pl.col("marker").list.len() + 1))
        .explode("marker", "value_index")
        .filter(marker=PARAMETER)
        .unique()
    )
    is_masked = pl.col("marker").is_not_null() & pl.col("is_value") & ~pl.col("is_protected")
    return (
        _split_values(texts, options)
        .with_columns(value_index=pl.col("is_value").cum_sum().over("row").cast(pl.Int64))
        .join(parameters, on=["signature", "value_index"], how="left", maintain_order="left")
        .group_by("row", maintain_order=True)
        .agg(name=pl.when(is_masked).then(pl.lit(MASK)).otherwise("token").str.join())["name"]
    )


def _split_values(texts: pl.Series, options: NamingOptions) -> pl.DataFrame:
    """Return a row for each value of `texts` and each literal between values, in order."""
    token, row = pl.col("token"), pl.col("row")

    def get_neighbour(column: pl.Expr, distance: int) -> pl.Expr:
        return pl.when(row.shift(-distance) == row).then(column.shift(-distance))

    previous, following = (get_neighbour(token, each).fill_null("") for each in (-1, 1))
    is_key = (following == "=") | (following.str.starts_with(":") & (token != MASK))
    is_fixed = token.str.contains(f"{ROUTE}|{SERVICE_PREFIX}") | is_kept(token, options)
    is_assigned = (previous == "=") | (
        previous.is_in([":", ": "]) & get_neighbour(token, -2).str.contains(_FIELD_NAME)
    )
    is_delimited = token.str.contains(r"""^["'].*["']$""") | (
        is_assigned.fill_null(False) & token.str.contains(rf"^\[?{_ATOM}\]?$")
    )
    is_identifier = pl.col("is_identifier")
    is_inside_list = (
        token.str.contains(_SEPARATOR)
        & get_neighbour(is_identifier, -1)
        & get_neighbour(is_identifier, 1)
    )
    tokens = (
        texts.to_frame("text")
        .with_row_index("row")
        .with_columns(token=pl.col("text").str.extract_all(_TOKEN))
        .explode("token")
        .with_columns(
            is_protected=token.str.contains(PROTECTED_TOKEN) | is_fixed,
            is_delimited=is_delimited & ~is_key,
            key=pl.when(token.str.contains(r"\w")).then(token.str.strip_chars("\"'")),
        )
        .with_columns(
            is_identifier=token.str.contains(_IDENTIFIER)
            & ~pl.col("is_protected")
            & (following != "="),
            key=pl.col("key").shift().forward_fill().over("row").str.to_lowercase().fill_null(""),
        )
        .with_columns(is_identifier=is_identifier | is_inside_list.fill_null(False))
        .with_columns(
            is_value=is_identifier
            | pl.col("is_delimited")
            | (token.str.contains(_COMPOUND) & ~is_key & ~pl.col("is_protected"))
        )
    )
    # Adjacent literals are one row, and so is a list of identifiers.
    is_literal = ~pl.col("is_value")
    is_continuation = (is_identifier & get_neighbour(is_identifier, -1)) | (
        is_literal & get_neighbour(is_literal, -1)
    )
    return (
        tokens.group_by(part=(~is_continuation.fill_null(False)).cum_sum(), maintain_order=True)
        .agg(
            token.str.join(),
            pl.col("row", "key", "^is_.*$").first(),
        )
        .with_columns(
            position=pl.int_range(pl.len()).over("row"),
            signature=pl.when("is_value")
            .then(pl.lit(CONSTANT))
            .otherwise(token)
            .str.join()
            .over("row"),
        )
    )
