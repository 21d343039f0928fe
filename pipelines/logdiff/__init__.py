"""Tells a team how its software's behaviour changed, from logs alone.

Names load on first use, so that importing the package is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

_PUBLIC = {
    "LogdiffError": "logdiff.errors",
    "Result": "logdiff.api.result",
    "Settings": "logdiff.settings",
    "ingest": "logdiff.api.ingest",
    "read_traces": "logdiff.api.ingest",
    "WorkflowResult": "logdiff.api.run",
    "run": "logdiff.api.run",
    "sql": "logdiff.api.sql",
    "accept": "logdiff.api.triage",
    "list_findings": "logdiff.api.triage",
    "reopen": "logdiff.api.triage",
    "forget_merchant": "logdiff.api.upkeep",
    "upkeep": "logdiff.api.upkeep",
    "Comparison": "logdiff.api.compare",
    "compare": "logdiff.api.compare",
    "distances": "logdiff.api.sequences",
    "sequences": "logdiff.api.sequences",
    "read_model": "logdiff.model_files",
    "write_model": "logdiff.model_files",
    "diff": "logdiff.api.diff",
    "Evaluation": "logdiff.api.evaluate",
    "evaluate": "logdiff.api.evaluate",
    "learn": "logdiff.api.learn",
    "mine": "logdiff.api.mine",
    "Scenarios": "logdiff.api.scenarios",
    "scenarios": "logdiff.api.scenarios",
    "suite": "logdiff.api.suite",
    "run_suite": "logdiff.api.suite",
    "write_suite": "logdiff.api.suite",
    "SuiteResult": "logdiff.api.suite",
    "Suite": "logdiff.testgen.suite",
    "infer": "logdiff.api.infer",
    "Inference": "logdiff.active_learning.inference",
    "System": "logdiff.active_learning.system_under_test",
    "SystemFailure": "logdiff.active_learning.system_under_test",
}

if TYPE_CHECKING:
    from logdiff.active_learning.inference import Inference as Inference
    from logdiff.active_learning.system_under_test import System as System
    from logdiff.active_learning.system_under_test import SystemFailure as SystemFailure
    from logdiff.api.compare import Comparison as Comparison
    from logdiff.api.compare import compare as compare
    from logdiff.api.diff import diff as diff
    from logdiff.api.evaluate import Evaluation as Evaluation
    from logdiff.api.evaluate import evaluate as evaluate
    from logdiff.api.infer import infer as infer
    from logdiff.api.ingest import ingest as ingest
    from logdiff.api.ingest import read_traces as read_traces
    from logdiff.api.learn import learn as learn
    from logdiff.api.mine import mine as mine
    from logdiff.api.result import Result as Result
    from logdiff.api.run import WorkflowResult as WorkflowResult
    from logdiff.api.run import run as run
    from logdiff.api.scenarios import Scenarios as Scenarios
    from logdiff.api.scenarios import scenarios as scenarios
    from logdiff.api.sequences import distances as distances
    from logdiff.api.sequences import sequences as sequences
    from logdiff.api.sql import sql as sql
    from logdiff.api.suite import SuiteResult as SuiteResult
    from logdiff.api.suite import run_suite as run_suite
    from logdiff.api.suite import suite as suite
    from logdiff.api.suite import write_suite as write_suite
    from logdiff.api.triage import accept as accept
    from logdiff.api.triage import list_findings as list_findings
    from logdiff.api.triage import reopen as reopen
    from logdiff.api.upkeep import forget_merchant as forget_merchant
    from logdiff.api.upkeep import upkeep as upkeep
    from logdiff.errors import LogdiffError as LogdiffError
    from logdiff.model_files import read_model as read_model
    from logdiff.model_files import write_model as write_model
    from logdiff.settings import Settings as Settings
    from logdiff.testgen.suite import Suite as Suite

__all__ = sorted(_PUBLIC)


def __getattr__(name: str) -> object:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'logdiff' has no attribute {name!r}")
    return getattr(import_module(_PUBLIC[name]), name)


def __dir__() -> list[str]:
    return __all__
