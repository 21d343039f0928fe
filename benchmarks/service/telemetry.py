"""The OpenTelemetry SDK of one service, exporting OTLP/JSON files."""

import io
import logging

from opentelemetry import logs, trace
from opentelemetry.exporter.otlp.json.file.log_exporter import FileLogExporter
from opentelemetry.exporter.otlp.json.file.trace_exporter import FileSpanExporter
from opentelemetry.instrumentation.celery import CeleryInstrumentor
from opentelemetry.instrumentation.httpx import HTTPXClientInstrumentor
from opentelemetry.instrumentation.logging.handler import LoggingHandler
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from benchmarks.service.regressions import get_work_directory

EXPORT_DIRECTORY = "export"
EXPORT_INTERVAL_MS = 500


class _ReopeningStream(io.TextIOBase):
    """Opens its file for each write, so that the export directory can be rotated."""

    def __init__(self, file_name: str) -> None:
        self._path = get_work_directory() / EXPORT_DIRECTORY / file_name

    def write(self, text: str) -> int:
        with self._path.open("a") as file:
            return file.write(text)


def configure_telemetry(service: str) -> None:
    """Export the spans and the log records of this process as those of `service`."""
    resource = Resource.create({"service.name": service})
    span_exporter = FileSpanExporter(stream=_ReopeningStream(f"{service}.spans.jsonl"))
    tracer_provider = TracerProvider(resource=resource)
    tracer_provider.add_span_processor(
        BatchSpanProcessor(span_exporter, schedule_delay_millis=EXPORT_INTERVAL_MS)
    )
    trace.set_tracer_provider(tracer_provider)

    log_exporter = FileLogExporter(stream=_ReopeningStream(f"{service}.logs.jsonl"))
    logger_provider = LoggerProvider(resource=resource)
    logger_provider.add_log_record_processor(
        BatchLogRecordProcessor(log_exporter, schedule_delay_millis=EXPORT_INTERVAL_MS)
    )
    logs.set_logger_provider(logger_provider)
    logging.basicConfig(level=logging.INFO, handlers=[LoggingHandler()], format="%(message)s")

    HTTPXClientInstrumentor().instrument()
    CeleryInstrumentor().instrument()
