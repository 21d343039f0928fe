"""Retention, compaction and the deletion of a merchant. All are idempotent."""

from logdiff.stages.maintenance.merchant_deletion import DeletionResult, delete_merchant
from logdiff.stages.maintenance.retention import MaintenanceResult, maintain_store

__all__ = ["DeletionResult", "MaintenanceResult", "delete_merchant", "maintain_store"]
