"""The immutable plan of a workflow run, which its tasks share through the store."""

import heapq
from collections.abc import Sequence
from datetime import date
from functools import cached_property
from math import ceil
from uuid import uuid4

from pydantic import BaseModel, Field

from logdiff.errors import StoreError
from logdiff.settings.workflows import WorkflowOptions
from logdiff.store import Store
from logdiff.workflows.baselines import RunSpec
from logdiff.workflows.periods import Workflow

# A comparison's fixed cost, in traces.
_OVERHEAD_TRACES = 1_000


def generate_work_directory() -> str:
    """Return a unique directory name, so that concurrent attempts share no work files."""
    return f"work/{date.today()}-{uuid4().hex[:12]}"


class PartitionTask(BaseModel, frozen=True):
    """A whole comparison, or one bucket of a large one."""

    comparison: int
    bucket: int = 0
    bucket_count: int = 1


class Plan(BaseModel, frozen=True):
    workflow: Workflow
    day: date  # The last day of the period.
    batch_id: str
    comparisons: list[RunSpec]
    partitions: list[list[PartitionTask]]
    inputs: dict[str, str]  # The fingerprints of the days that it depends on.
    failed_gate: str | None  # The reason, if an input quality check failed.
    notes: list[str]
    alerts: bool
    work_directory: str = Field(default_factory=generate_work_directory)

    def save(self, store: Store) -> None:
        store.write_file(f"{self.work_directory}/plan.json", self.model_dump_json().encode())

    @classmethod
    def load(cls, store: Store, work_directory: str) -> Plan:
        return cls.model_validate_json(read_work_file(store, f"{work_directory}/plan.json"))

    @cached_property
    def tested_run_count(self) -> int:
        """The number of runs that are tested, for the multiple-testing correction."""
        return max(sum(bool(c.reference and c.observed.traces) for c in self.comparisons), 1)

    @cached_property
    def bucket_counts(self) -> dict[int, int]:
        """The bucket count of each comparison that has several buckets, by its index."""
        return {
            task.comparison: task.bucket_count
            for tasks in self.partitions
            for task in tasks
            if task.bucket_count > 1
        }


def read_work_file(store: Store, name: str) -> bytes:
    if (content := store.read_file(name)) is None:
        raise StoreError(
            f"{store.locate(name)} is missing: its run has finished, or this worker has another "
            "store. Start the workflow again from its first task."
        )
    return content


def assign_partitions(
    comparisons: Sequence[RunSpec], options: WorkflowOptions
) -> list[list[PartitionTask]]:
    """Spread the work evenly over at least one and at most `max_partitions` partitions."""
    sizes = {}
    for index, comparison in enumerate(comparisons):
        observed, reference = comparison.observed.traces, comparison.reference
        bucket_count = min(ceil(observed / options.partition_traces), options.max_partitions)
        if reference is None or bucket_count <= 1:
            sizes[PartitionTask(comparison=index)] = observed + (
                reference.traces if reference else 0
            )
        else:
            for bucket in range(bucket_count):
                sizes[PartitionTask(comparison=index, bucket=bucket, bucket_count=bucket_count)] = (
                    observed // bucket_count
                )
    total = sum(sizes.values()) + _OVERHEAD_TRACES * len(sizes)
    partition_count = min(
        ceil(total / options.partition_traces), options.max_partitions, len(sizes)
    )
    partitions: list[list[PartitionTask]] = [[] for _ in range(max(partition_count, 1))]
    loads = [(0, partition_index) for partition_index in range(len(partitions))]
    for task in sorted(sizes, key=sizes.__getitem__, reverse=True):
        load, partition_index = loads[0]
        partitions[partition_index].append(task)
        heapq.heapreplace(loads, (load + sizes[task] + _OVERHEAD_TRACES, partition_index))
    return partitions
