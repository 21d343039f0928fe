"""Renders published runs from the store alone."""

from enum import StrEnum
from pathlib import Path

from logdiff.report.batch import PublishedBatch
from logdiff.report.index import render_index
from logdiff.report.markdown import render_markdown
from logdiff.report.notebook import render_result_html
from logdiff.report.renderers import render_junit_results, render_page
from logdiff.report.summary import BatchSummary
from logdiff.store import Store
from logdiff.store.catalog import connect_catalog
from logdiff.store.tables.runs import RUNS

INDEX_FILE = "index.html"
LATEST_DIFF_FILE = "report.html"


class ReportFormat(StrEnum):
    HTML = "html"
    MARKDOWN = "markdown"
    JUNIT = "junit"


_SUFFIXES = {ReportFormat.HTML: "html", ReportFormat.MARKDOWN: "md", ReportFormat.JUNIT: "xml"}


def infer_report_format(path: Path | None) -> ReportFormat:
    """Return the format that the extension of `path` indicates, or else Markdown."""
    suffix = "" if path is None else path.suffix.lower().removeprefix(".")
    formats = {suffix: format for format, suffix in _SUFFIXES.items()} | {"htm": ReportFormat.HTML}
    return formats.get(suffix, ReportFormat.MARKDOWN)


def get_report_file(batch_id: str, format: ReportFormat = ReportFormat.HTML) -> str:
    """Return the name of the report of `batch_id` in `format`, relative to the store."""
    return f"reports/{batch_id}.{_SUFFIXES[format]}"


def write_report(store: Store, batch_id: str) -> str:
    """Write the page and summaries of `batch_id`, and the index; return the page's location."""
    with connect_catalog(store) as connection:
        batch = PublishedBatch.read(store, connection, batch_id)
        summary = BatchSummary.from_batch(batch)
        page = render_page(batch, summary).encode()
    store.write_file(get_report_file(batch_id), page)
    store.write_file(
        get_report_file(batch_id, ReportFormat.MARKDOWN), render_markdown(summary).encode()
    )
    store.write_file(
        get_report_file(batch_id, ReportFormat.JUNIT), render_junit_results(summary).encode()
    )
    write_index(store)
    if batch.workflow != "diff":
        return store.locate(get_report_file(batch_id))
    store.write_file(LATEST_DIFF_FILE, page)
    return store.locate(LATEST_DIFF_FILE)


def write_index(store: Store) -> None:
    # If another batch was published meanwhile, its index may just have been overwritten.
    indexed_files = None
    while indexed_files != (current_files := store.list_partition_files(RUNS)):
        with connect_catalog(store) as connection:
            store.write_file(INDEX_FILE, render_index(connection).encode())
        indexed_files = current_files


def render_report(store: Store, name: str | None, format: ReportFormat) -> str:
    """Render the run or batch with the id `name`, or else the last published batch, in `format`."""
    with connect_catalog(store) as connection:
        batch = PublishedBatch.find(store, connection, name)
        summary = BatchSummary.from_batch(batch)
        if format == ReportFormat.HTML:
            return render_page(batch, summary)
    return (
        render_markdown(summary)
        if format == ReportFormat.MARKDOWN
        else render_junit_results(summary)
    )


def render_notebook_html(store: Store, name: str, report: str) -> str:
    """Render the run or batch with the id `name`, whose page is `report`, for a notebook cell."""
    with connect_catalog(store) as connection:
        return render_result_html(
            BatchSummary.from_batch(PublishedBatch.find(store, connection, name)), report
        )
