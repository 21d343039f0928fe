"""Simulated payments, as traces in memory or as the log files of terminals."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from urllib.parse import quote

import numpy as np
import polars as pl
from numpy.typing import NDArray

from logdiff.arrays import Int64s, build_list_column, compute_offsets, compute_row_indices
from logdiff.progress import SILENT, Progress
from logdiff.simulate.changes import Truth
from logdiff.simulate.messages import PARAMETER_PATTERN, get_event_name
from logdiff.traces import Traces, Variants

_PAYMENTS_PER_WRITE = 10_000


@dataclass(frozen=True, eq=False)
class Simulation:
    """Payment `p` is row `p` of `payments`, and logged `codes[offsets[p]:offsets[p + 1]]`."""

    payments: pl.DataFrame
    templates: tuple[str, ...]
    codes: NDArray[np.int16]
    gaps_ms: NDArray[np.float32]
    offsets: Int64s
    truth: tuple[Truth, ...]

    @cached_property
    def traces(self) -> Traces:
        """The result of ingesting the files, plus `payment_type`, without file and line numbers."""
        # The version line that opens each payment is its release, and not an event.
        codes = np.delete(self.codes, self.offsets[:-1])
        gaps = np.delete(self.gaps_ms, self.offsets[:-1])
        offsets = self.offsets - np.arange(len(self.offsets))
        delay = pl.duration(milliseconds=pl.lit(gaps[offsets[:-1]].astype(np.int64)))
        gaps[offsets[:-1]] = 0
        names = [get_event_name(template) for template in self.templates]
        variants, variant = Variants.group(names, codes, offsets)
        table = self.payments.with_columns(
            variant=variant,
            started_at=pl.col("started_at") + delay,
            attributes=pl.struct("payment_type").struct.json_encode(),
            gaps_ms=build_list_column(pl.Series(gaps), offsets),
        )
        return Traces.build(variants, table)

    def write(
        self,
        folder: str | PathLike[str],
        *,
        milliseconds: bool = False,
        progress: Progress = SILENT,
    ) -> list[Path]:
        """Write `folder/merchant=NAME/DAY-RELEASE-TERMINAL.pos` for each terminal and day."""
        files = self.payments.group_by(
            "day", "merchant", "release", "terminal", maintain_order=True
        ).len()
        bounds = compute_offsets(files["len"].to_numpy())
        paths = [
            Path(folder, f"merchant={quote(merchant, '')}", f"{day}-{quote(release, '')}-{n}.pos")
            for day, merchant, release, n, _ in files.iter_rows()
        ]
        lines, first, last = pl.DataFrame(), 0, 0
        with progress.step("Writing logs", len(self.payments)) as advance:
            for path, start, end in zip(paths, bounds[:-1], bounds[1:], strict=True):
                if end > last:
                    first, last = start, min(end + _PAYMENTS_PER_WRITE, bounds[-1])
                    lines = self._format_lines(first, last, milliseconds)
                begin, stop = self.offsets[[start, end]] - self.offsets[first]
                path.parent.mkdir(parents=True, exist_ok=True)
                lines[begin:stop].write_csv(
                    path, include_header=False, separator="\t", quote_style="never"
                )
                advance(end - start)
        return paths

    def _format_lines(self, first: int, last: int, milliseconds: bool) -> pl.DataFrame:
        """Return the timestamp and the message of each line of the payments `first` to `last`."""
        items = slice(self.offsets[first], self.offsets[last])
        offsets = self.offsets[first : last + 1] - self.offsets[first]
        payments, payment_indices = self.payments[first:last], compute_row_indices(offsets)
        gaps = self.gaps_ms[items].astype(np.int64)
        elapsed = np.cumsum(gaps)
        start = payments["started_at"].dt.epoch("ms").to_numpy() - elapsed[offsets[:-1]]
        instants_ms = start[payment_indices] + elapsed
        return pl.DataFrame(
            {
                "time": _format_timestamps(instants_ms, milliseconds),
                "message": self._format_messages(
                    self.codes[items], payments, payment_indices, gaps, instants_ms
                ),
            }
        )

    def _format_messages(
        self,
        codes: NDArray[np.int16],
        payments: pl.DataFrame,
        payment_indices: NDArray[np.int32],
        gaps: Int64s,
        instants_ms: Int64s,
    ) -> pl.Series:
        """Return the message of each of `codes`; only templates with parameters are formatted."""
        texts, text_indices = [pl.Series(self.templates)], codes.astype(np.int64)
        text_count = len(self.templates)
        for code, template in enumerate(self.templates):
            if not PARAMETER_PATTERN.search(template) or not len(
                rows := np.flatnonzero(codes == code)
            ):
                continue
            values = payments.select("release", "amount", reference="trace_id")[
                payment_indices[rows]
            ]
            values = values.with_columns(
                ms=gaps[rows],
                small=instants_ms[rows] % 2 + 2,
                number=instants_ms[rows] * 7919 % 900 + 100,
            )
            text = pl.format(
                PARAMETER_PATTERN.sub("{}", template), *PARAMETER_PATTERN.findall(template)
            )
            texts.append(values.select(text.alias("")).to_series())
            text_indices[rows] = text_count + np.arange(len(rows))
            text_count += len(rows)
        return pl.concat(texts, rechunk=True).gather(text_indices)


def _format_timestamps(instants_ms: Int64s, milliseconds: bool) -> pl.Series:
    """Format `instants_ms` as 20260302100000[.250], by arithmetic: strftime is far slower."""
    days, seconds = np.divmod(instants_ms // 1000, 86_400)
    calendar = pl.Series(np.arange(days.min(), days.max() + 1), dtype=pl.Int32).cast(pl.Date)
    dates = calendar.dt.strftime("%Y%m%d").cast(pl.Int64).to_numpy()[days - days.min()]
    time_digits = seconds // 3600 * 10_000 + seconds // 60 % 60 * 100 + seconds % 60
    timestamps = pl.Series(dates * 1_000_000 + time_digits)
    if not milliseconds:
        return timestamps
    fractions = pl.Series([f".{ms:03d}" for ms in range(1000)])
    return timestamps.cast(pl.String) + fractions.gather(instants_ms % 1000)
