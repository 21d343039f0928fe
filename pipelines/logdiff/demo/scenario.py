"""Two simulated weeks of payments with three planted changes, run through every workflow."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from logdiff.demo.store_guard import reserve_demo_store
from logdiff.progress import SILENT, Progress
from logdiff.settings import Settings
from logdiff.simulate import Change, Simulation, generate_merchant_names, simulate
from logdiff.stages.ingest import ingest_sources
from logdiff.stages.runs.local_executor import run_workflow
from logdiff.store import Store
from logdiff.workflows.periods import Workflow, list_days

_DAYS = list_days(date(2026, 3, 2), 14)
_ROLLOUT_DAY = _DAYS[11]
_OLD_RELEASE, _NEW_RELEASE = "4.9.0", "4.10.0"
_MERCHANTS = generate_merchant_names(24)
_UPGRADED_MERCHANTS = _MERCHANTS[:10]
_PAYMENTS_PER_MERCHANT_DAY = 125
_TEST_TRACE_COUNT = 6_000

# What each workflow should find. On some nights, `releases` sees the merchant's change too.
PLANTED_CHANGES = {
    Workflow.RELEASES: Change("skipped_pin", 0.04, release=_NEW_RELEASE),
    Workflow.MERCHANTS: Change("more_declines", 0.12, merchant="shop-0017", first_day=_DAYS[7]),
    Workflow.COVERAGE: Change("fallback_path", 0.02),
}
CHANGE_DESCRIPTIONS = {
    Workflow.RELEASES: (
        f"release {_NEW_RELEASE}, rolled out on {_ROLLOUT_DAY}, sometimes skips the PIN"
    ),
    Workflow.MERCHANTS: "shop-0017 has more payments declined in the second week",
    Workflow.COVERAGE: "shoppers swipe after a failed tap, which no robot test does",
}


@dataclass(frozen=True)
class DemoBatch:
    workflow: Workflow
    batch_id: str
    report: str


def run_scenario(store: Store, progress: Progress = SILENT) -> list[DemoBatch]:
    """Run the demo in `store` with default settings; return each workflow's last batch."""
    settings = Settings(store=store.root)
    reserve_demo_store(store)
    with TemporaryDirectory() as temporary_directory:
        directory = Path(store.locate("demo-logs") if store.is_local else temporary_directory)
        write_logs(directory, progress)
        for environment in ("live", "test"):
            ingest_sources(store, [str(directory / environment)], settings, environment, progress)
    schedule = [(Workflow.RELEASES, day) for day in _DAYS[10:]]
    schedule += [(Workflow.MERCHANTS, _DAYS[-1]), (Workflow.COVERAGE, _DAYS[-1])]
    last_batches = {
        workflow: run_workflow(store, workflow, day, settings, alerts=False, progress=progress)
        for workflow, day in schedule
    }
    return [DemoBatch(workflow, *published) for workflow, published in last_batches.items()]


def write_logs(directory: Path, progress: Progress = SILENT) -> None:
    with progress.step("Simulating two weeks of payments"):
        for environment, simulation in _generate_simulations():
            simulation.write(directory / environment, milliseconds=True)


def _generate_simulations() -> Iterator[tuple[str, Simulation]]:
    others = [merchant for merchant in _MERCHANTS if merchant not in _UPGRADED_MERCHANTS]
    for merchants, release, days in (
        (others, _OLD_RELEASE, _DAYS),
        (_UPGRADED_MERCHANTS, _OLD_RELEASE, [day for day in _DAYS if day < _ROLLOUT_DAY]),
        (_UPGRADED_MERCHANTS, _NEW_RELEASE, [day for day in _DAYS if day >= _ROLLOUT_DAY]),
    ):
        live = simulate(
            _PAYMENTS_PER_MERCHANT_DAY * len(merchants) * len(days),
            merchants=merchants,
            releases=release,
            first_day=days[0],
            days=len(days),
            changes=list(PLANTED_CHANGES.values()),
        )
        yield "live", live
    for release, day in ((_OLD_RELEASE, _DAYS[0]), (_NEW_RELEASE, _DAYS[7])):
        # The automated tests run the same software, so they have its bug too.
        changes = [PLANTED_CHANGES[Workflow.RELEASES]]
        tests = simulate(
            _TEST_TRACE_COUNT, environment="test", releases=release, first_day=day, changes=changes
        )
        yield "test", tests
