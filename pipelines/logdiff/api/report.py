"""Renders a published run or batch, for `logdiff report`."""

from pathlib import Path

from logdiff.stages import report
from logdiff.store import Store

type StoreSource = Store | str


def render_report(
    store: StoreSource, run: str | None, format: str | None, output_path: Path | None = None
) -> str:
    """Render `run`, a run id or batch id, or else the batch that was published last.

    `format` is html, markdown or junit. By default it follows the extension of `output_path`.
    """
    selected = report.ReportFormat(format) if format else report.infer_report_format(output_path)
    return report.render_report(Store(store) if isinstance(store, str) else store, run, selected)
