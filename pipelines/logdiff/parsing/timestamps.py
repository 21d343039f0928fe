"""Parse timestamps in any common format to microseconds since 1970 in UTC."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Literal

import polars as pl
import pyarrow as pa

from logdiff.errors import ConfigError, InputError
from logdiff.settings.input import InputOptions

_HOUR_US = 3_600_000_000
_DAY_US = 24 * _HOUR_US
_UNITS = {"epoch": 1e6, "epoch_ms": 1e3, "epoch_us": 1.0, "epoch_ns": 1e-3}
_ORDERS = {"dmy": True, "mdy": False}  # Any pattern, with the day first or not.
_SPREADSHEET_1970 = 25569
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_ZONES_BY_OFFSET_MINUTES = {
    -600: "hst",
    -540: "akst",
    -480: "pst akdt",
    -420: "mst pdt",
    -360: "mdt",
    -300: "est cdt",
    -240: "edt",
    -180: "adt brt",
    0: "z utc gmt wet",
    60: "cet bst west wat",
    120: "cest eet sast cat",
    180: "eest msk eat idt",
    300: "pkt",
    420: "wib ict",
    480: "hkt sgt awst",
    540: "jst kst",
    570: "acst",
    600: "aest",
    630: "acdt",
    660: "aedt",
    720: "nzst",
    780: "nzdt",
}
_ZONE_OFFSETS = {
    name: minutes for minutes, names in _ZONES_BY_OFFSET_MINUTES.items() for name in names.split()
}
# Each of these names several zones, so a time with one is read in `input.timezone`.
_AMBIGUOUS_ZONES = ("cst", "ist", "ast")
_ZONE_NAMES = (*_ZONE_OFFSETS, *_AMBIGUOUS_ZONES)
# For free text, without the abbreviations that are also words.
ZONE_ABBREVIATION = "(?:{})".format(
    "|".join(name.upper() for name in _ZONE_NAMES if name not in ("z", "wet", "west", "cat", "eat"))
)

_ISO_8601 = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?P<zone>Z|[+-]\d\d:?\d\d)?")
# The most frequent formats, which Polars parses many times faster than the patterns below.
_FAST_FORMATS = {
    r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z": ("%Y-%m-%dT%H:%M:%S%.fZ", True),
    r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?": ("%Y-%m-%dT%H:%M:%S%.f", False),
    r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?": ("%Y-%m-%d %H:%M:%S%.f", False),
    r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3}": ("%Y-%m-%d %H:%M:%S,%3f", False),
    r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?[+-]\d\d:\d\d": ("%Y-%m-%dT%H:%M:%S%.f%:z", True),
    r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)? UTC": ("%Y-%m-%d %H:%M:%S%.f UTC", True),
    r"\d\d/[A-Z][a-z]{2}/\d{4}:\d\d:\d\d:\d\d [+-]\d{4}": ("%d/%b/%Y:%H:%M:%S %z", True),
    r"(19|20)\d{12}": ("%Y%m%d%H%M%S", False),
    r"(19|20)\d{12}\.\d+": ("%Y%m%d%H%M%S%.f", False),
    r"\d{6} \d{6}": ("%y%m%d %H%M%S", False),
}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
_NAME = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY_OF_MONTH = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_TIME = (
    r"(?P<hour>\d\d?)[:.](?P<minute>\d\d?)(?:[:.](?P<second>\d\d?)(?:[.,:](?P<fraction>\d+))?)?"
    r"\s*(?:(?P<half>[ap])(?:\.?m\.?|\b))?"
)
_ZONE = (
    rf"\s*(?P<zone>{'|'.join(_ZONE_NAMES)}|[a-z]{{2,4}}t)?"
    r"\s*(?:(?P<sign>[+-])(?P<zone_hours>\d\d?):?(?P<zone_minutes>\d\d)?)?"
    r"(?: [a-z]{3,5}(?: m=\S+)?| ?\[.+\]| \(.+\))?"
)
_THEN_TIME = rf"(?:(?:[t_:-]|,?\s+(?:at |@ )?){_TIME})?{_ZONE}"
_PATTERNS = (
    rf"(?P<year>\d{{4}})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?){_THEN_TIME}",
    r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)[t _-]?(?P<hour>\d\d)(?P<minute>\d\d)"
    rf"(?P<second>\d\d)(?:[.,]?(?P<fraction>\d+))?{_ZONE}",
    rf"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d){_THEN_TIME}",
    rf"{_DAY_OF_MONTH}[-/. ]+{_NAME}[-/, ]+(?P<year>\d{{4}}|\d\d){_THEN_TIME}",
    rf"{_NAME}[- ]+{_DAY_OF_MONTH}[-, ]+(?P<year>\d{{4}}){_THEN_TIME}",
    rf"{_NAME} +{_DAY_OF_MONTH} +{_TIME}{_ZONE}(?: +(?P<year>\d{{4}}))?",
    rf"(?P<a>\d\d?)(?P<mark>[-/.])(?P<b>\d\d?)[-/.](?P<year>\d{{4}}|\d\d){_THEN_TIME}",
    rf"(?P<month>\d\d)-?(?P<day>\d\d) {_TIME}",
    rf"{_TIME}{_ZONE}",
)
_PARTS = sorted({name for s in _PATTERNS for name in re.findall(r"\?P<(\w+)>", s)})
_NUMBER = r"^-?\d+(?:[.,]\d+)?(?:e\+09)?$"
# How a spreadsheet saves a time with milliseconds: minutes, seconds and tenths.
_MINUTES_AND_SECONDS = r"^[0-5]?\d:[0-5]\d[.,](?:\d|\d{3})$"
_COMPACT_DATE = r"^(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d(?:\d{6}(?:[.,]?\d{3})?)?$"


class TimestampParser:
    """Parses the timestamps of one file, block after block. An invalid one becomes null.

    `modified_at` is the file's modification time; `add_note` receives warnings.
    """

    def __init__(
        self,
        options: InputOptions,
        label: str,
        modified_at: datetime | None = None,
        add_note: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._add_note = add_note
        self._latest_time_of_day: int | None = None
        self._elapsed_day_count = 0
        self._format = "epoch" if options.time_format == "%s" else options.time_format
        self._zone = options.timezone
        self._year = options.year
        self._label = label
        self._modified_at = modified_at or datetime.now(UTC)
        self._day_first = _ORDERS.get(self._format or "")
        self._month: int | None = None
        self._latest_local: int | None = None

    def parse_timestamps(self, values: pl.Series, lines: pl.Series) -> pl.Series:
        if isinstance(values.dtype, pl.Datetime | pl.Date):
            if getattr(values.dtype, "time_zone", None):
                return values.dt.epoch("us")
            return self.convert_to_utc(values.dt.epoch("us"))
        # Consecutive lines often share their time, so each run is parsed once.
        if values.is_empty():
            return pl.Series(dtype=pl.Int64)
        is_run_start = pl.Series([True]).append(values[1:].ne_missing(values[:-1])).rechunk()
        texts = values.filter(is_run_start).cast(pl.String).str.strip_chars(" \t[]'\u00a0")
        parsed = self._parse_texts(texts, lines.filter(is_run_start))
        if self._is_time_of_day(parsed["time"], texts):
            parsed = parsed.with_columns(time=self._add_elapsed_days(parsed["time"]))
        times = parsed["time"]
        if self._zone != "UTC":
            local = parsed.select(pl.when(~pl.col("absolute")).then("time")).to_series()
            times = self.convert_to_utc(local).fill_null(times)
        return times.gather(is_run_start.cum_sum() - 1)

    def _is_time_of_day(self, times: pl.Series, texts: pl.Series) -> bool:
        """Return whether `times`, parsed from `texts`, have no date."""
        if self._format in _UNITS or not times.count() or times.drop_nulls()[0] >= 2 * _DAY_US:
            return False
        return bool(texts.drop_nulls().str.contains(r"^\d\d?[:.]\d").all())

    def _add_elapsed_days(self, times: pl.Series) -> pl.Series:
        """Start a new day wherever the time of day steps back by hours, as at midnight."""
        previous = pl.Series([self._latest_time_of_day], dtype=pl.Int64)
        steps = previous.append(times.rename("")).forward_fill().diff().slice(1).fill_null(0)
        self._latest_time_of_day = times.drop_nulls()[-1]
        day_steps = (steps < -2 * _HOUR_US).cast(pl.Int64) - (steps > 23 * _HOUR_US).cast(pl.Int64)
        # Rows in no order of time have many large steps, none of which is midnight.
        if (day_steps > 0).sum() > 1 + steps.is_between(1, 2 * _HOUR_US).sum() / 2:
            day_steps *= 0
        days = day_steps.cum_sum() + self._elapsed_day_count
        self._elapsed_day_count = days[-1]
        return times + days * _DAY_US

    def _parse_texts(self, texts: pl.Series, lines: pl.Series) -> pl.DataFrame:
        """Return the columns `time`, and `absolute` where that is UTC and not local."""
        if self._format in (*_UNITS, "spreadsheet"):
            return self._parse_numbers(texts, self._format)
        if self._format and self._format not in _ORDERS:
            return self._parse_with_format(texts, self._format)
        sample = texts.drop_nulls().head(1).to_list() or [""]
        if (parsed := _parse_iso_8601(texts, sample[0])) is not None:
            return parsed
        parsed = pl.DataFrame({"time": pl.repeat(None, len(texts), dtype=pl.Int64, eager=True)})
        parsed = parsed.with_columns(absolute=False)
        for pattern, (time_format, absolute) in _FAST_FORMATS.items():
            if re.fullmatch(pattern, sample[0]):
                exact = texts.set(~texts.str.contains(f"^{pattern}$").fill_null(False), None)
                times = exact.str.to_datetime(
                    time_format, time_unit="us", strict=False, cache=False
                )
                parsed = parsed.with_columns(time=times.dt.epoch("us"), absolute=absolute)
        if not parsed["time"].has_nulls():
            return parsed
        if re.match(_MINUTES_AND_SECONDS, sample[0]):
            raise InputError(
                f"{self._label} line {lines.filter(texts.is_not_null())[0]}: {sample[0]!r} has "
                "minutes and seconds only, as a spreadsheet saves a time with milliseconds; export "
                "the column as yyyy-mm-dd hh:mm:ss.000."
            )
        numeric = texts.str.contains(_NUMBER) & ~texts.str.contains(_COMPACT_DATE)
        # A stray number among dates is a broken date, not a count of seconds.
        if parsed["time"].null_count() == len(texts) and 2 * numeric.sum() > texts.count():
            return self._parse_numbers(texts, None)
        unparsed_indices = (parsed["time"].is_null() & texts.is_not_null()).arg_true()
        if unparsed_indices.is_empty():
            return parsed
        matched = self._parse_with_patterns(
            texts.gather(unparsed_indices), lines.gather(unparsed_indices)
        )
        return pl.DataFrame(
            [parsed[c].scatter(unparsed_indices, matched[c]) for c in parsed.columns]
        )

    def _parse_numbers(self, texts: pl.Series, unit: str | None) -> pl.DataFrame:
        numbers = texts.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        if unit is None:
            median = numbers.to_frame().select(pl.first().abs().median()).item() or 0
            unit = next((u for u, scale in _UNITS.items() if median * scale < 1e17), "epoch_ns")
            if 36_526 < median < 55_000 and texts.str.contains(r"[.,]\d{5}").any():
                unit = "spreadsheet"
            self._format = unit
        if unit == "spreadsheet":
            micros = ((numbers - _SPREADSHEET_1970) * (_DAY_US / 1000)).round() * 1000
        else:
            micros = (numbers * _UNITS[unit]).round()
        time = micros.set(~(micros.abs() < 1e17).fill_null(False), None).cast(pl.Int64)
        return time.to_frame("time").with_columns(absolute=unit != "spreadsheet")

    def _parse_with_format(self, texts: pl.Series, time_format: str) -> pl.DataFrame:
        # Python's %f takes any number of digits, which Polars writes %.f.
        if ",%f" in time_format or ":%f" in time_format:
            texts = texts.str.replace(r"(\d\d?:\d\d?:\d\d?)[,:](\d)", "${1}.${2}")
        time_format = re.sub(r"[.,:]%f", "%.f", time_format)
        absolute = bool(re.search(r"%[:#]*z|%[s+]", time_format))
        time_format = re.sub(r"%:?z", "%#z", time_format)
        try:
            if not re.search(r"%-?[YyFDs+cG]", time_format):
                dated = re.search(r"%-?[dej]", time_format)
                lead, start = ("%Y ", "2000 ") if dated else ("%F ", "1970-01-01 ")
                time_format = lead + time_format
                if dated:
                    months = _parse_datetimes(start + texts, time_format).dt.month()
                    texts = self._infer_years(months).cast(pl.String) + " " + texts
                else:
                    texts = start + texts
            times = _parse_datetimes(texts, time_format)
        except pl.exceptions.PolarsError as error:
            cause = str(error).splitlines()[0]
            raise ConfigError(f"input.time_format {self._format!r}: {cause}") from None
        return times.dt.epoch("us").to_frame("time").with_columns(absolute=absolute)

    def _parse_with_patterns(self, texts: pl.Series, lines: pl.Series) -> pl.DataFrame:
        remaining = pl.DataFrame({"text": texts, "line": lines}).with_row_index()
        matches = [pl.DataFrame(schema={**remaining.schema, **dict.fromkeys(_PARTS, pl.String)})]
        for pattern in _PATTERNS:
            anchored, lower = f"^{_WEEKDAY}{pattern}$", pl.col("text").str.to_lowercase()
            match_mask = remaining.select(lower.str.contains(anchored)).to_series()
            if match_mask.any():
                parts = lower.str.extract_groups(anchored).struct.unnest()
                matches.append(remaining.filter(match_mask).with_columns(parts))
                remaining = remaining.filter(~match_mask)
        dated = self._resolve_dates(pl.concat([*matches, remaining], how="diagonal").sort("index"))
        is_absolute = pl.col("sign").is_not_null() | pl.col("zone").is_in(list(_ZONE_OFFSETS))
        dated = dated.with_columns(absolute=is_absolute.fill_null(False))
        unknown_zones = dated.filter(~pl.col("absolute"))["zone"].drop_nulls()
        if len(unknown_zones) and self._zone == "UTC":
            self._add_note(
                f"the zone {unknown_zones[0].upper()} is ambiguous or unknown, so its times are "
                "read as UTC; name it with --timezone."
            )
        return dated.select("absolute", time=_compute_instant())

    def _resolve_dates(self, parts: pl.DataFrame) -> pl.DataFrame:
        """Convert `year`, `month` and `day` of `parts` to numbers, inferring missing ones."""
        numbers = {name: str(number) for number, name in enumerate(_MONTHS, 1)}
        parts = parts.with_columns(pl.col("month").replace(numbers)).cast(
            dict.fromkeys(("year", "month", "day", "a", "b"), pl.Int32)
        )
        if parts["a"].count():
            day, month = ("a", "b") if self._is_day_first(parts.drop_nulls("a")) else ("b", "a")
            parts = parts.with_columns(
                day=pl.coalesce("day", day), month=pl.coalesce("month", month)
            )
        year = pl.col("year")
        parts = parts.with_columns(
            year + pl.when(year < 70).then(2000).when(year < 100).then(1900).otherwise(0)
        )
        if parts["year"].count():
            return parts
        if parts["month"].count():
            return parts.with_columns(year=self._infer_years(parts["month"]))
        return parts.with_columns(
            year=pl.when(pl.col("hour").is_not_null()).then(1970), month=1, day=1
        )

    def _is_day_first(self, parts: pl.DataFrame) -> bool:
        if self._day_first is None:
            first, second = (parts["a"] > 12).sum(), (parts["b"] > 12).sum()
            ambiguous = parts.filter(pl.col("a") != pl.col("b"))
            if first != second or (parts["mark"] == ".").all():
                self._day_first = first >= second
            elif ambiguous.height:
                text, line = ambiguous.select("text", "line").row(0)
                raise InputError(
                    f"{self._label} line {line}: {text!r} may have the day or the month first; say "
                    "which with --time-format dmy or mdy."
                )
        return bool(self._day_first)

    def _infer_years(self, months: pl.Series) -> pl.Series:
        """Return the year of each of `months`; it increases from December to January."""
        filled = months.cast(pl.Int32).forward_fill().backward_fill().fill_null(self._month or 1)
        step = filled - filled.shift(fill_value=self._month or filled[0])
        year_offsets = ((step < -6).cast(pl.Int32) - (step > 9).cast(pl.Int32)).cum_sum()
        if self._year is None:
            # The log cannot be much later than its file.
            self._year = (
                self._modified_at.year
                - year_offsets[-1]
                - (filled[-1] > self._modified_at.month + 1)
            )
        years = year_offsets + self._year
        self._year, self._month = years[-1], filled[-1]
        return years

    def convert_to_utc(self, local: pl.Series) -> pl.Series:
        """Convert `local` to UTC. A repeated hour is the later one after the times step back."""
        if self._zone == "UTC" or not local.count():
            return local

        def convert_times(times: pl.Series, which: Literal["earliest", "latest"]) -> pl.Series:
            zoned = times.cast(pl.Datetime("us")).dt.replace_time_zone(
                self._zone,
                ambiguous=which,
                non_existent="null",
            )
            return zoned.dt.epoch("us")

        early, late = convert_times(local, "earliest"), convert_times(local, "latest")
        before = pl.concat([pl.Series([self._latest_local], dtype=pl.Int64), local.rename("")])
        self._latest_local = local.drop_nulls()[-1]
        frame = pl.DataFrame({"early": early, "late": late, "local": local})
        frame = frame.with_columns(step=before.forward_fill().diff().slice(1))
        is_repeated = pl.col("early") != pl.col("late")
        steps_back = (is_repeated & pl.col("step").is_between(-_HOUR_US, -60_000_000)).fill_null(
            False
        )
        second = steps_back.cum_sum().over(pl.col("local") // _DAY_US) > 0
        times = frame.select(pl.when(second).then("late").otherwise("early")).to_series()
        # A time in the skipped hour comes from a clock that was not yet moved.
        return times.fill_null(convert_times(local - _HOUR_US, "earliest") + _HOUR_US)


def _parse_iso_8601(texts: pl.Series, first_text: str) -> pl.DataFrame | None:
    """Parse `texts` with Arrow, the fastest way, if all are ISO 8601 like `first_text`."""
    match = _ISO_8601.fullmatch(first_text)
    if not match or (texts.str.len_bytes() < len("2026-03-14 09:00:00")).any():
        return None
    if "," in first_text:
        texts = texts.str.replace(",", ".", literal=True)
    is_absolute = match["zone"] is not None
    try:
        times = texts.to_arrow().cast(pa.timestamp("ns", "UTC" if is_absolute else None))
    except pa.ArrowInvalid:
        return None
    return pl.DataFrame({"time": pl.Series(times).dt.epoch("us"), "absolute": is_absolute})


def _parse_datetimes(texts: pl.Series, time_format: str) -> pl.Series:
    return texts.str.to_datetime(time_format, time_unit="us", strict=False)


def _compute_instant() -> pl.Expr:
    def get_number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64, strict=False).fill_null(0)

    date = pl.format("{}-{}-{}", "year", "month", "day").str.to_date("%Y-%m-%d", strict=False)
    hour = (
        pl.when(pl.col("half").is_null())
        .then(get_number("hour"))
        .otherwise(get_number("hour") % 12 + 12 * (pl.col("half") == "p"))
    )
    offset = (get_number("zone_hours") * 60 + get_number("zone_minutes")) * (
        pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    )
    named = pl.col("zone").replace_strict(_ZONE_OFFSETS, default=0, return_dtype=pl.Int64)
    minutes = (
        hour * 60
        + get_number("minute")
        - pl.when(pl.col("sign").is_not_null()).then(offset).otherwise(named)
    )
    micros = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64, strict=False)
    valid = (get_number("hour") < 24) & (get_number("minute") < 60) & (get_number("second") <= 60)
    seconds = minutes * 60 + get_number("second")
    return pl.when(valid).then(date.dt.epoch("us") + seconds * 1_000_000 + micros.fill_null(0))
