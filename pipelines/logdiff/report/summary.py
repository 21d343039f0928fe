"""The summary model that text, Markdown, JUnit, alerts, notebooks and scriptless pages render."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from logdiff.formatting import format_count, format_percent
from logdiff.report.batch import PublishedBatch
from logdiff.report.limits import PageLimits, truncate_text
from logdiff.report.titles import format_batch_title
from logdiff.store.records import FindingRecord, RunRecord

_MAX_FINDINGS_PER_RUN = 100


@dataclass(frozen=True)
class FindingSummary:
    """A finding, with its values formatted and truncated for display."""

    record: FindingRecord

    @property
    def sentence(self) -> str:
        return _truncate_sentence(self.record.summary)

    @property
    def labelled_sentence(self) -> str:
        """The sentence, followed by the service and by a severity of warning or worse."""
        record = self.record
        labels = [f"severity {record.severity}"] * (record.severity not in (None, "info", "debug"))
        labels += [f"service {_truncate_sentence(record.service)}"] if record.service else []
        return self.sentence + (f" ({', '.join(labels)})" if labels else "")

    @property
    def rate(self) -> str:
        return format_percent(self.record.rate)

    @property
    def reference_rate(self) -> str:
        return format_percent(self.record.reference_rate)

    @property
    def example(self) -> str:
        """The first example as "TRACE at FILE:LINE", or "" if there is none."""
        if not self.record.examples:
            return ""
        example = self.record.examples[0]
        location = ":".join(str(part) for part in (example.file, example.line) if part is not None)
        return _truncate_sentence(example.trace_id + (f" at {location}" if location else ""))


@dataclass(frozen=True)
class RunSummary:
    """A run and its findings. `record.raised_findings` also counts those that a limit omits."""

    record: RunRecord
    findings: Sequence[FindingSummary]

    @classmethod
    def from_rows(cls, run: Mapping[str, Any], findings: pl.DataFrame) -> RunSummary:
        """Build the summary from a row of the view `runs` and its rows of the view `findings`."""
        records = map(FindingRecord.from_row, findings.iter_rows(named=True))
        return cls(RunRecord.from_row(run), list(map(FindingSummary, records)))

    @property
    def verdict(self) -> str:
        return self.record.verdict

    @property
    def name(self) -> str:
        return _truncate_sentence(self.record.subject or self.record.observed)

    @property
    def reason(self) -> str:
        return _truncate_sentence(self.record.reason)

    @property
    def notes(self) -> list[str]:
        return list(map(_truncate_sentence, self.record.notes))

    @property
    def comparison(self) -> str:
        """The two sides and their sizes and, for a pass, the smallest detectable change."""
        run = self.record
        text = f"{run.observed} ({format_count(run.observed_traces, 'trace')})"
        if run.reference:
            text += f" against {run.reference}"
        if run.reference_traces:
            text += f" ({format_count(run.reference_traces, 'trace')})"
        if run.false_alarm_rate is not None:
            text += f"; the baseline's false-alarm rate is {format_percent(run.false_alarm_rate)}"
        if run.verdict == "pass" and run.min_detectable_rate is not None:
            rate = format_percent(run.min_detectable_rate)
            text += f". A new step would have been raised from {rate} of the traces"
        return f"{text}."


@dataclass(frozen=True)
class BatchSummary:
    """The runs of a batch: failed runs first, then unknown ones."""

    title: str
    runs: Sequence[RunSummary]

    @classmethod
    def from_batch(cls, batch: PublishedBatch) -> BatchSummary:
        """Read the raised findings of each run of `batch`, accepted ones last."""
        findings = defaultdict(list)
        for row in batch.fetch_rows("raised", per_run=_MAX_FINDINGS_PER_RUN):
            findings[row["run_id"]].append(FindingSummary(FindingRecord.from_row(row)))
        runs = [RunSummary(run, findings[run.run_id]) for run in batch.runs]
        return cls(format_batch_title(batch.workflow, batch.day), runs)

    @property
    def verdict(self) -> str:
        return self.runs[0].verdict

    @property
    def verdict_counts(self) -> str:
        return format_verdict_counts([run.verdict for run in self.runs])


def format_verdict_counts(verdicts: Sequence[str]) -> str:
    """Return `verdicts` as text such as "3 runs: 1 fail, 2 pass"."""
    counts = (f"{count:,} {verdict}" for verdict, count in Counter(verdicts).items())
    return f"{format_count(len(verdicts), 'run')}: {', '.join(counts)}"


def _truncate_sentence(text: str) -> str:
    return truncate_text(text, PageLimits.characters)
