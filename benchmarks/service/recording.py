"""Running the shop on loopback, and recording its telemetry under seeded traffic."""

import os
import random
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from benchmarks.service import regressions
from benchmarks.service.database import CUSTOMER_COUNT, PRODUCT_COUNT, TENANTS
from benchmarks.service.telemetry import EXPORT_DIRECTORY, EXPORT_INTERVAL_MS

WARM_UP_REQUEST_COUNT = 40
IDLE_TIMEOUT_S = 60


def record_runs(names: Sequence[str], request_count: int, output_directory: Path) -> None:
    """Write the telemetry of each run of `names` to a subdirectory of `output_directory`.

    A run that is named after a regression has that regression.
    """
    with TemporaryDirectory() as temporary_directory:
        work_directory = Path(temporary_directory)
        with start_shop(work_directory) as client:
            record_run(client, work_directory, "warm-up", WARM_UP_REQUEST_COUNT)
            for name in names:
                directory = record_run(client, work_directory, name, request_count)
                shutil.move(directory, output_directory / name)


@contextmanager
def start_shop(work_directory: Path) -> Iterator[httpx.Client]:
    """Start a process for each service, and yield a client of the storefront."""
    for name in (EXPORT_DIRECTORY, regressions.OUTBOX_DIRECTORY, regressions.QUEUE_DIRECTORY):
        (work_directory / name).mkdir()
    with ExitStack() as stack:
        listeners = {
            service: stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            for service in regressions.WEB_SERVICES
        }
        ports = {service: listener.getsockname()[1] for service, listener in listeners.items()}
        environment = os.environ | {
            regressions.WORK_DIRECTORY_VARIABLE: str(work_directory),
            **{f"SHOP_PORT_{service.upper()}": str(port) for service, port in ports.items()},
        }
        for service in regressions.SERVICES:
            descriptors = [listeners[service].fileno()] if service in listeners else []
            command = [sys.executable, "-m", f"{__package__}.process", service]
            process = subprocess.Popen(
                [*command, *map(str, descriptors)], env=environment, pass_fds=descriptors
            )
            stack.enter_context(process)
            stack.callback(process.kill)
        url = f"http://127.0.0.1:{ports['storefront']}"
        yield stack.enter_context(httpx.Client(base_url=url, trust_env=False, timeout=120))


def record_run(client: httpx.Client, work_directory: Path, name: str, request_count: int) -> Path:
    """Send `request_count` requests, and return the directory with their telemetry."""
    (work_directory / regressions.SWITCH_FILE).write_text(name)
    rng = random.Random(name)
    for _ in range(request_count):
        send_request(client, rng)
    wait_until_idle(work_directory)
    directory = (work_directory / EXPORT_DIRECTORY).rename(work_directory / f"run-{name}")
    (work_directory / EXPORT_DIRECTORY).mkdir()
    return directory


def send_request(client: httpx.Client, rng: random.Random) -> None:
    headers, customer_id = {"x-tenant": rng.choice(TENANTS)}, rng.randrange(CUSTOMER_COUNT)
    match rng.choice(("product", "orders", "checkout")):
        case "product":
            client.get(f"/shop/products/{rng.randrange(PRODUCT_COUNT + 5)}", headers=headers)
        case "orders":
            client.get(f"/shop/customers/{customer_id}/orders", headers=headers)
        case "checkout":
            product_ids = rng.sample(range(PRODUCT_COUNT), rng.randint(1, 3))
            cart = {"customer_id": customer_id, "product_ids": product_ids}
            client.post("/shop/checkout", json=cart, headers=headers)


def wait_until_idle(work_directory: Path) -> None:
    """Wait until the task queue is empty and no process has exported for three intervals."""
    deadline, previous_size = time.monotonic() + IDLE_TIMEOUT_S, -1
    while time.monotonic() < deadline:
        size = sum(path.stat().st_size for path in (work_directory / EXPORT_DIRECTORY).iterdir())
        has_tasks = any((work_directory / regressions.QUEUE_DIRECTORY).iterdir())
        if size == previous_size and not has_tasks:
            return
        previous_size = size
        time.sleep(3 * EXPORT_INTERVAL_MS / 1000)
    raise TimeoutError(f"The shop is still busy after IDLE_TIMEOUT_S={IDLE_TIMEOUT_S}.")
