"""Every stored table."""

from logdiff.store.table import Table
from logdiff.store.tables import (
    comparisons,
    finding_state,
    ingested,
    models,
    quality_checks,
    rules,
    runs,
    scenarios,
)

_MODULES = (ingested, runs, quality_checks, finding_state, comparisons, models, scenarios, rules)

TABLES: tuple[Table, ...] = tuple(
    dict.fromkeys(
        table for module in _MODULES for table in vars(module).values() if isinstance(table, Table)
    )
)
