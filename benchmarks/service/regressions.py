"""The regressions that the shop can have, and the switch that its processes read."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

WEB_SERVICES = ("storefront", "orders", "inventory", "payments")
SERVICES = (*WEB_SERVICES, "mailer")
DELAYS_MS = (15, 50)

WORK_DIRECTORY_VARIABLE = "SHOP_WORK_DIRECTORY"
SWITCH_FILE = "regression"
OUTBOX_DIRECTORY = "outbox"
QUEUE_DIRECTORY = "queue"


@dataclass(frozen=True)
class Regression:
    name: str
    service: str  # The service whose code changes.


SERVER_ERRORS = Regression("server-errors", "payments")
DROPPED_TENANT_FILTER = Regression("dropped-tenant-filter", "orders")
N_PLUS_ONE = Regression("n-plus-one", "orders")
CHANGED_ROUTE = Regression("changed-route", "storefront")
SKIPPED_STEP = Regression("skipped-step", "inventory")
CODE_CHANGES = (SERVER_ERRORS, DROPPED_TENANT_FILTER, N_PLUS_ONE, CHANGED_ROUTE, SKIPPED_STEP)
DELAYS = {
    Regression(f"delay-{service}-{delay_ms}ms", service): delay_ms
    for service in SERVICES
    for delay_ms in DELAYS_MS
}


def get_work_directory() -> Path:
    return Path(os.environ[WORK_DIRECTORY_VARIABLE])


def is_active(regression: Regression) -> bool:
    return (get_work_directory() / SWITCH_FILE).read_text() == regression.name


def apply_delay(service: str) -> None:
    """Sleep if the active regression is a delay in `service`."""
    for regression, delay_ms in DELAYS.items():
        if regression.service == service and is_active(regression):
            time.sleep(delay_ms / 1000)
