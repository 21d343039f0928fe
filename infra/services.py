"""Servers on loopback that start together, and leave no process behind."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import psutil

LOOPBACK = "127.0.0.1"
_STOP_TIMEOUT_S = 15


class Services:
    """A group of server processes. Each writes its output to `home/NAME.log`."""

    def __init__(self, home: Path, environment: Mapping[str, str]) -> None:
        self.home, self.environment = home, dict(environment)
        self._running: dict[str, subprocess.Popen[bytes]] = {}
        home.mkdir(parents=True, exist_ok=True, mode=0o700)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        while self._running:
            self.stop(next(reversed(self._running)))

    def start(self, name: str, *command: object, **options: Any) -> None:
        with (self.home / f"{name}.log").open("ab") as log:
            self._running[name] = subprocess.Popen(
                list(map(str, command)),
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                # Ctrl-C is for this process, which then stops the servers in order.
                start_new_session=True,
                **{"cwd": self.home} | options,
            )

    def run(self, name: str, *command: object, **options: Any) -> None:
        self.start(name, *command, **options)
        if self._running[name].wait():
            raise SystemExit(f"{name} failed; see {self.home / name}.log")
        del self._running[name]

    def stop(self, name: str, stop_signal: signal.Signals = signal.SIGTERM) -> None:
        """Send `stop_signal` to the server `name` and its children, which Airflow would orphan."""
        process = self._running.pop(name)
        process_tree = _list_process_tree(process.pid) if process.poll() is None else []
        _send_signal(process_tree, stop_signal)
        _send_signal(psutil.wait_procs(process_tree, timeout=_STOP_TIMEOUT_S)[1], signal.SIGKILL)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def list_processes(self, *names: str) -> list[psutil.Process]:
        """Return the processes of the servers `names`, or of all, with their descendants."""
        return [
            p
            for name in names or self._running
            for p in _list_process_tree(self._running[name].pid)
        ]

    def wait_until(
        self, description: str, condition: Callable[[], Any], timeout_s: float = 900
    ) -> Any:
        """Return the first true value of `condition`. Exit after `timeout_s` or a server's exit."""
        deadline = time.monotonic() + timeout_s
        while not (value := condition()):
            for name, process in self._running.items():
                if process.poll() is not None:
                    raise SystemExit(f"{name} has stopped; see {self.home / name}.log")
            if time.monotonic() > deadline:
                raise SystemExit(
                    f"timed out waiting for {description}; see the logs in {self.home}"
                )
            time.sleep(1)
        return value

    def serve_until_stopped(self) -> None:
        self.wait_until("nothing", lambda: False, float("inf"))


def stop_on_signals() -> None:
    """Exit cleanly on the first stop signal, and ignore further ones during cleanup."""
    stop_signals = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

    def handle_signal(*_: object) -> None:
        for stop_signal in stop_signals:
            signal.signal(stop_signal, signal.SIG_IGN)
        sys.exit(0)

    for stop_signal in stop_signals:
        signal.signal(stop_signal, handle_signal)


def find_free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as server:
        return int(server.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex((LOOPBACK, port)) == 0


def _list_process_tree(pid: int) -> list[psutil.Process]:
    return [parent := psutil.Process(pid), *parent.children(recursive=True)]


def _send_signal(processes: Iterable[psutil.Process], stop_signal: signal.Signals) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(stop_signal)
