"""`logdiff.upkeep` and `logdiff.forget_merchant`."""

from os import PathLike

from logdiff.api.config import Config, resolve_settings
from logdiff.stages import maintenance as stage
from logdiff.store import Store


def upkeep(
    *, store: str | PathLike[str] | None = None, config: Config = None
) -> stage.MaintenanceResult:
    """Apply retention, compact the tables, and delete the files that nothing needs."""
    settings = resolve_settings(config, store)
    return stage.maintain_store(Store(settings.store), settings)


def forget_merchant(
    merchant: str, *, store: str | PathLike[str] | None = None, config: Config = None
) -> stage.DeletionResult:
    """Permanently delete the traces, lines, runs and models of `merchant`."""
    settings = resolve_settings(config, store)
    return stage.delete_merchant(Store(settings.store), merchant, settings)
