"""Resolves a user's description of a system under test to a driver."""

import re
import runpy
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from importlib import import_module
from os import PathLike, fspath
from pathlib import Path
from shutil import which

from logdiff.active_learning.driver import Driver
from logdiff.active_learning.subprocess_system import SubprocessSystem
from logdiff.active_learning.system_under_test import SimulatedSystem, System
from logdiff.automata import Mealy
from logdiff.errors import ConfigError
from logdiff.hashing import compute_digest
from logdiff.model_files import is_model_file, read_mealy
from logdiff.testgen.options import TIMEOUT_S
from logdiff.testgen.prepared_machine import complete_and_minimise

# An object; a machine or its file; `module:name` or `file.py:name`; a command line or its
# arguments.
SystemSource = System | Mealy | PathLike[str] | str | Sequence[str]

_PYTHON_NAME = re.compile(r"(?P<module>[\w.]+|.+\.py):(?P<name>[^\W\d]\w*)")
_MAX_TIMEOUT_S = 86_400


@dataclass(frozen=True, kw_only=True)
class SystemOptions:
    reset: str | None = "reset"  # The line that resets a program; None restarts it instead.
    timeout: float = TIMEOUT_S  # Seconds for one answer.
    undefined: str | None = None  # What a partial machine answers to the inputs that it lacks.

    def __post_init__(self) -> None:
        if not 0.001 <= self.timeout <= _MAX_TIMEOUT_S:
            raise ConfigError(
                f"the timeout must be 0.001 to {_MAX_TIMEOUT_S:,} seconds, not {self.timeout}."
            )


@dataclass(frozen=True)
class SystemConnection:
    driver: Driver
    inputs: tuple[str, ...]
    identity: str  # The system's key in a query cache.


@contextmanager
def connect_system(
    source: SystemSource, inputs: Sequence[str] | None, options: SystemOptions
) -> Iterator[SystemConnection]:
    """Yield a connection to `source`. If `inputs` is None, it must have an attribute `inputs`."""
    if isinstance(source, str | PathLike):
        source = _resolve_system(fspath(source))
    if isinstance(source, Mealy):
        mealy = complete_and_minimise(source, options.undefined)
        tables = (mealy.inputs, mealy.outputs, mealy.successor.tolist(), mealy.output.tolist())
        digest = compute_digest(repr(tables), 8)
        names = _validate_inputs(mealy.inputs if inputs is None else inputs)
        yield SystemConnection(Driver(SimulatedSystem(mealy)), names, f"machine {digest}")
    elif isinstance(source, System):
        driver = Driver(source)
        names = _validate_inputs(getattr(source, "inputs", ()) if inputs is None else inputs)
        with driver.enforce_timeout(options.timeout):
            yield SystemConnection(driver, names, type(source).__qualname__)
    else:
        command, names = (
            _to_command(source),
            _validate_protocol_lines(_validate_inputs(inputs or ()), options.reset),
        )
        with closing(SubprocessSystem(command, options.reset, options.timeout)) as program:
            yield SystemConnection(Driver(program), names, shlex.join(command))


def _resolve_system(text: str) -> System | Mealy | list[str]:
    one_word = len(text.split()) == 1
    if is_model_file(text) and (one_word or Path(text).exists()):
        return read_mealy(text)
    if (match := _PYTHON_NAME.fullmatch(text)) and (one_word or Path(match["module"]).exists()):
        return _load_python_system(match["module"], match["name"])
    if one_word and text.endswith(".py") and not which(text):
        raise ConfigError(f"{text}: name an object, as in {text}:NAME, or run 'python {text}'.")
    try:
        return shlex.split(text)
    except ValueError as error:
        raise ConfigError(f"{text}: not a command: {str(error).lower()}.") from None


def _load_python_system(module: str, name: str) -> System:
    """Load `name` from `module`: a system, or a factory that takes no arguments."""
    is_file = module.endswith(".py")
    # As when Python runs a script or a module, sibling modules can be imported.
    sys.path.insert(0, str(Path(module).resolve().parent if is_file else Path.cwd()))
    try:
        namespace = runpy.run_path(module) if is_file else vars(import_module(module))
        system = namespace.get(name)
        if isinstance(system, type) or (callable(system) and not isinstance(system, System)):
            system = system()
    except (Exception, SystemExit) as error:
        raise ConfigError(f"{module}:{name} cannot be loaded: {error!r}.") from error
    if not isinstance(system, System):
        raise ConfigError(f"{module} has no {name} with the methods reset() and step(input).")
    return system


def _to_command(source: object) -> list[str]:
    if not isinstance(source, Sequence) or not source:
        raise ConfigError(
            "a system is an object with reset() and step(input), a Mealy machine or a command; "
            f"{source!r} is none of these."
        )
    return [fspath(word) for word in source]


def _validate_inputs(names: Sequence[str]) -> tuple[str, ...]:
    if not names:
        raise ConfigError("name the system's inputs, as in --inputs coin,button.")
    if isinstance(names, str) or not all(isinstance(name, str) and name for name in names):
        raise ConfigError(f"the inputs must be a list of names, not {names!r}.")
    return tuple(dict.fromkeys(names))


def _validate_protocol_lines(inputs: tuple[str, ...], reset: str | None) -> tuple[str, ...]:
    if reset in inputs:
        raise ConfigError(f"{reset!r} is an input and the reset; name another with --reset.")
    for line in (*inputs, reset or ""):
        if "\n" in line or "\r" in line:
            raise ConfigError(f"{line!r} cannot be sent to a program as one line.")
    return inputs
