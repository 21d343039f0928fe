"""Ingestion of the configured input directories in mapped tasks, which share a work directory."""

import json
from datetime import date

from logdiff.settings import Settings
from logdiff.stages.ingest import IngestPlan, assemble_parts, plan_ingest, read_part
from logdiff.stages.runs.plan import generate_work_directory, read_work_file
from logdiff.store import Store


def plan_input_directories(store: Store, environment: str, settings: Settings) -> tuple[str, int]:
    """Plan the ingest of `environment`; return its work directory and its number of parts."""
    options, work_directory = settings.workflows, generate_work_directory()
    sources = options.live_logs if environment == "live" else options.test_logs
    plan = None
    if sources:
        plan = plan_ingest(store, sources, settings, environment, options.max_partitions)
    store.write_file(f"{work_directory}/drop.json", json.dumps(plan).encode())
    return work_directory, len(plan["parts"]) if plan else 0


def read_input_part(store: Store, work_directory: str, part: int, settings: Settings) -> None:
    if plan := _load_plan(store, work_directory):
        read_part(store.locate(work_directory), plan, part, settings)


def commit_input_parts(store: Store, work_directory: str, settings: Settings) -> list[date]:
    """Merge the parts into `store`, and return the days of their traces."""
    plan = _load_plan(store, work_directory)
    return assemble_parts(store, store.locate(work_directory), plan, settings).days if plan else []


def _load_plan(store: Store, work_directory: str) -> IngestPlan | None:
    return json.loads(read_work_file(store, f"{work_directory}/drop.json"))
