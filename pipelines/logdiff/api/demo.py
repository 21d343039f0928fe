"""Runs the demo, for `logdiff demo`."""

from dataclasses import dataclass

from logdiff.api.run import WorkflowResult
from logdiff.demo import scenario
from logdiff.progress import SILENT, Progress
from logdiff.stages.report import INDEX_FILE
from logdiff.store import Store


@dataclass(frozen=True)
class DemoWorkflow:
    name: str
    planted_change: str  # A description.
    result: WorkflowResult


def run_demo(store: str, progress: Progress = SILENT) -> tuple[list[DemoWorkflow], str]:
    """Run the demo in `store`; return each workflow's last batch and the location of the index."""
    demo_store = Store(store)
    workflows = [
        DemoWorkflow(
            batch.workflow,
            scenario.CHANGE_DESCRIPTIONS[batch.workflow],
            WorkflowResult.read(demo_store, batch.batch_id, batch.report),
        )
        for batch in scenario.run_scenario(demo_store, progress)
    ]
    return workflows, demo_store.locate(INDEX_FILE)
