"""Parameters among the words of a message: positions that hold many distinct words."""

import polars as pl

from logdiff.parsing.templates.default_masks import MASK
from logdiff.parsing.templates.keywords import (
    BEHAVIOUR_KEY,
    NAME_PREFIX,
    PROTECTED_TOKEN,
    STEP_WORD,
    USER_KEY,
)
from logdiff.parsing.templates.parameter_limits import (
    MAX_STEP_WORD_RATE,
    ROUTE,
    SERVICE_PREFIX,
    STEP_FACTOR,
    is_kept,
)
from logdiff.settings.naming import NamingOptions

# Marks each parameter of a template whose parameters vary only together.
JOINT_PARAMETER = "<**>"

_WORD = r"(?:<\*>|\w)+(?:[-.@'](?:<\*>|\w)+)*"
_TOKEN = rf"{_WORD}|(?s:.)"
# The text before the first segment of a route, which names a resource.
_ROUTE_ROOT = r"""(?:[\s="]|<\*>)(?:/api)?(?:/v[0-9]+)?/$"""


def find_word_templates(texts: pl.Series, options: NamingOptions) -> tuple[str, ...]:
    """Return the distinct `texts` that have a many-valued word, with that word masked."""
    words = _split_words(texts, options)
    return _find_single_templates(words, options.slot_values) + _find_joint_templates(
        words, options.slot_values
    )


def apply_word_templates(
    texts: pl.Series, templates: list[str], options: NamingOptions
) -> pl.Series:
    """Replace each of `texts` with the first template that it matches, keeping protected words."""
    for template in (each for each in templates if JOINT_PARAMETER in each):
        pattern = f"^{f'({_WORD})'.join(map(pl.escape_regex, template.split(JOINT_PARAMETER)))}$"
        matches = texts.filter(texts.str.contains(pattern))
        values = matches.str.extract_groups(pattern).struct.unnest()
        is_protected = values.select(pl.any_horizontal(pl.all().str.contains(PROTECTED_TOKEN)))
        matches = matches.filter(~is_protected.to_series())
        texts = texts.set(texts.is_in(matches.implode()), template.replace(JOINT_PARAMETER, MASK))
    ranks = pl.DataFrame({"template": templates}).with_row_index("rank")
    best = (
        _split_words(texts.unique(), options)
        .filter(~pl.col("is_protected"), pl.col("text") != pl.col("template"))
        .join(ranks, on="template")
        .sort("rank")
        .unique("text", keep="first")
    )
    return texts.replace(best["text"], best["template"])


def _split_words(texts: pl.Series, options: NamingOptions) -> pl.DataFrame:
    """Return a row for each word: its `text`, the `template` without it, the `previous` word."""
    token, text = pl.col("token"), pl.col("text")
    length = token.str.len_chars()
    prefix = text.str.head(pl.col("end") - length)
    service_length = text.str.extract(SERVICE_PREFIX, 0).str.len_chars().fill_null(0)
    return (
        texts.to_frame("text")
        .with_row_index("row")
        .with_columns(token=text.str.extract_all(_TOKEN), service_length=service_length)
        .explode("token")
        .with_columns(end=length.cum_sum().over("row"))
        .filter(token.str.contains(r"\w|<\*>"))
        .with_columns(
            previous=pl.when(pl.col("row") == pl.col("row").shift())
            .then(token.shift().str.to_lowercase())
            .otherwise(pl.lit(""))
        )
        .filter(pl.col("end") > pl.col("service_length"), ~is_kept(token, options))
        .select(
            "text",
            "token",
            "previous",
            "end",
            template=prefix + MASK + text.str.slice(pl.col("end")),
            is_protected=token.str.contains(PROTECTED_TOKEN),
        )
    )


def _find_single_templates(words: pl.DataFrame, required_count: int) -> tuple[str, ...]:
    """Return the templates with one word masked that have enough values, the most first."""
    previous, template, token = pl.col("previous"), pl.col("template"), pl.col("token")
    is_value = ~pl.col("is_protected")
    positions = (
        words.with_columns(is_step=~is_value | token.str.contains(STEP_WORD))
        .group_by("template", "previous")
        .agg(
            step_rate=pl.col("is_step").mean(),
            values=token.filter(is_value),
            has_number=token.str.contains(MASK, literal=True).any(),
            start=(pl.col("end") - token.str.len_chars()).first(),
        )
        .with_columns(value_count=pl.col("values").list.len())
        .filter(pl.col("value_count") > 1)
    )
    prefix = template.str.head(pl.col("start"))
    word_count = template.str.count_matches(r"\w+")
    is_long = template.str.count_matches(r"\S*\pL\S*") > 3
    has_parameters = template.str.count_matches(MASK, literal=True) > 1
    is_route = prefix.str.contains(f"{ROUTE}$")
    is_behaviour = previous.str.contains(BEHAVIOUR_KEY) | (pl.col("step_rate") > MAX_STEP_WORD_RATE)
    min_value_count = (
        pl.when(is_behaviour | (is_route & prefix.str.contains(_ROUTE_ROOT)))
        .then(required_count * STEP_FACTOR)
        .when(is_route)
        .then(required_count)
        # A number in the same position of a long message shows that it holds a variable.
        .when(pl.col("has_number") & is_long)
        .then(2)
        .when(previous == "")
        .then(required_count * pl.when(word_count > 1).then(2).otherwise(STEP_FACTOR))
        .when(previous.str.contains(USER_KEY) & (word_count > 1))
        .then(max(2, required_count // 6))
        .when(previous.str.contains(NAME_PREFIX) & (word_count > 3) & has_parameters)
        .then(max(2, required_count // 4))
        .when(previous.str.contains(NAME_PREFIX) & (word_count > 2))
        .then(max(2, required_count // 2))
        .otherwise(required_count)
    )
    positions = positions.filter(word_count > 0).with_columns(
        is_parameter=pl.col("value_count") >= min_value_count
    )
    # Words that are the values of one parameter, such as user names, are values elsewhere too.
    known_values = positions.filter("is_parameter")["values"].explode().unique().implode()
    has_known_values = pl.col("values").list.eval(pl.element().is_in(known_values)).list.all()
    parameters = positions.filter(
        pl.col("is_parameter") | (has_known_values & ~is_behaviour & ~is_route & is_long)
    )
    return tuple(parameters.sort("value_count", "template", descending=[True, False])["template"])


def _find_joint_templates(words: pl.DataFrame, required_count: int) -> tuple[str, ...]:
    """Return templates such as `from NAME to NAME`, whose texts may all differ in two words."""
    token, text, previous = pl.col("token"), pl.col("text"), pl.col("previous")
    variable_words = (
        words.filter(~text.str.contains(ROUTE))
        .with_columns(word_count=pl.len().over("text"), index=pl.int_range(pl.len()).over("text"))
        .filter(~pl.col("is_protected"), token != MASK, ~previous.str.contains(BEHAVIOUR_KEY))
        .filter(token.n_unique().over("word_count", "index", "previous") >= required_count)
        .filter(
            pl.len().over("text").is_between(2, 3), pl.col("word_count") > pl.len().over("text") + 1
        )
        .with_columns(start=pl.col("end").shift(fill_value=0).over("text"))
    )
    prefix = text.str.slice(
        pl.col("start"), pl.col("end") - token.str.len_chars() - pl.col("start")
    )
    suffix = text.str.slice(pl.col("end")).last()
    is_parameter = (pl.col("value_count") >= required_count) & (
        pl.col("step_rate") <= MAX_STEP_WORD_RATE
    )
    templates = (
        variable_words.with_columns(
            template=((prefix + JOINT_PARAMETER).str.join() + suffix).over("text")
        )
        .group_by("template", "index")
        .agg(
            value_count=token.n_unique(),
            step_rate=token.str.contains(f"{STEP_WORD}|^[A-Z]+$").mean(),
        )
        .filter(is_parameter.all().over("template"))
    )
    return tuple(templates["template"].unique().sort())
