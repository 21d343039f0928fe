"""The numba decorators, with a cache that works wherever logdiff is installed."""

import logging
import os
import stat
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import numba
import numpy as np
from numba.core import event

_NOTICE_DELAY_S = 1.0


class _CompilationListener(event.Listener):
    """Logs once why a first run is slow. Loading from the cache emits no compile event."""

    def __init__(self) -> None:
        self._first_start_s: float | None = None
        self._has_logged = False

    def on_start(self, compile_event: event.Event) -> None:
        if not compile_event.data["dispatcher"].__module__.startswith("logdiff."):
            return
        self._first_start_s = self._first_start_s or time.monotonic()
        if not self._has_logged and time.monotonic() - self._first_start_s >= _NOTICE_DELAY_S:
            self._has_logged = True
            logging.getLogger("logdiff").warning(
                "logdiff: compiling for this machine; later runs start at once."
            )

    def on_end(self, compile_event: event.Event) -> None:
        pass


def _is_writable(directory: Path) -> bool:
    """Return whether `directory` can be written to, or created."""
    return os.access(
        next(p for p in (directory, *directory.parents) if os.path.lexists(p)), os.W_OK
    )


def _create_private_cache() -> str:
    """Return a cache directory that no other user can write, because the cache holds code."""
    directory = Path(tempfile.gettempdir(), f"logdiff-cache-{os.getuid()}")
    directory.mkdir(mode=0o700, exist_ok=True)
    status = directory.lstat()
    if status.st_uid == os.getuid() and status.st_mode == stat.S_IFDIR | 0o700:
        return str(directory)
    return tempfile.mkdtemp(prefix="logdiff-cache-")


_home_cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
if not (
    os.environ.get("NUMBA_CACHE_DIR")
    or any(map(_is_writable, (Path(__file__).parent, _home_cache.absolute())))
):
    os.environ["NUMBA_CACHE_DIR"] = _create_private_cache()
    numba.core.config.reload_config()
event.register("numba:compile", _CompilationListener())


class _Decorator(Protocol):
    def __call__[Function: Callable[..., Any]](self, function: Function, /) -> Function: ...


_COMMON_OPTIONS: dict[str, Any] = {"no_cfunc_wrapper": True}


def _build_decorator(**options: Any) -> _Decorator:
    return numba.njit(**options, **_COMMON_OPTIONS)


# Without reference counting, which would cost more than the work of a small function.
_INTERNAL_OPTIONS = {"_nrt": False, "no_cpython_wrapper": True, "error_model": "numpy"}

# For a function that Python calls, or that allocates. It is cached on disk and releases the GIL.
jit_entry_point = _build_decorator(nogil=True, cache=True)
# For a function that only compiled code calls. It cannot allocate, and does not check divisors.
jit_internal = _build_decorator(**_INTERNAL_OPTIONS)
# As `jit_internal`, for the innermost functions only, because inlining slows compilation.
jit_inline = _build_decorator(forceinline=True, **_INTERNAL_OPTIONS)

# numba compiles a callee again for each literal or narrower integer type among its arguments.
to_int64: Callable[[Any], int] = np.int64  # type: ignore[assignment]
