"""Ingestion of logs into the store.

`ingest_sources` runs three steps, which a scheduler may also run as tasks, with JSON between them:

    plan = plan_ingest(store, sources, settings, environment, parts=8)
    for part in range(len(plan["parts"])):       # Anywhere, in any order, and again on failure.
        read_part(work, plan, part, settings)
    result = assemble_parts(store, work, plan, settings)

`work` is a directory or URL for this ingest alone, which all steps can access and which the
caller removes afterwards. Only `assemble_parts` writes to the store.
"""

from logdiff.stages.ingest.commit import IngestResult
from logdiff.stages.ingest.diff_inputs import save_parse_result
from logdiff.stages.ingest.staging import IngestPlan, plan_ingest, read_part
from logdiff.stages.ingest.tasks import assemble_parts, ingest_sources
from logdiff.stages.ingest.untraced_events import load_untraced_events

__all__ = [
    "IngestPlan",
    "IngestResult",
    "assemble_parts",
    "ingest_sources",
    "load_untraced_events",
    "plan_ingest",
    "read_part",
    "save_parse_result",
]
