"""`logdiff.infer`: a Mealy machine from a running system."""

import csv
from collections.abc import Sequence
from contextlib import ExitStack, closing
from os import PathLike
from pathlib import Path
from typing import Any

from logdiff.active_learning.inference import Inference, run_rounds
from logdiff.active_learning.oracles import CompleteOracle, GuidedOracle, Oracle, RandomisedOracle
from logdiff.active_learning.query_cache import QueryCache
from logdiff.active_learning.system_under_test import SystemFailure
from logdiff.active_learning.teacher import Teacher
from logdiff.api.suite import check_counts, parse_method
from logdiff.api.systems import SystemOptions, SystemSource, connect_system
from logdiff.automata.formats.registry import WRITERS
from logdiff.errors import ConfigError, LimitError
from logdiff.model_files import is_model_file, read_mealy, write_model
from logdiff.progress import SILENT, Progress
from logdiff.testgen.options import (
    MAX_LEARNED_STATES,
    MAX_SYMBOLS,
    RANDOM_LENGTH,
    TIMEOUT_S,
    Method,
)
from logdiff.testgen.randomised import InfixDistribution

# One is too few for some protocols (Garhewal and Damasceno, section V).
_EXTRA_STATES = 2


def infer(
    system: SystemSource,
    inputs: Sequence[str] | None = None,
    *,
    method: str | None = None,
    extra_states: int | None = None,
    random: int | None = None,
    random_length: float = RANDOM_LENGTH,
    seed: int = 0,
    budget: int | None = None,
    cache: str | PathLike[str] | None = None,
    reset: str | None = "reset",
    timeout: float = TIMEOUT_S,
    undefined: str | None = None,
    max_states: int = MAX_LEARNED_STATES,
    max_symbols: int = MAX_SYMBOLS,
    progress: Progress = SILENT,
) -> Inference:
    """Learn `system` with L#: an object with `reset()` and `step(input)`, a command, or a model.

    A command is sent a line for each input, and the line `reset` (None restarts it instead).
    Any of `method`, `extra_states` and `random` makes that suite the oracle. Learning stops at
    `budget` symbols and resets. Answers go into the file `cache`, from which a rerun resumes.
    Raises SystemFailure if the system hangs for `timeout` seconds, dies or contradicts itself.
    """
    check_counts(seed, random=random, budget=budget, max_states=max_states, max_symbols=max_symbols)
    oracle: Oracle = GuidedOracle(seed, max_symbols)
    if (method, extra_states, random) != (None, None, None):
        suite_method = parse_method(method or Method.I_ADS)
        extra_state_count = _EXTRA_STATES if extra_states is None else extra_states
        walks = InfixDistribution(min_length=extra_state_count, length=random_length)
        oracle = CompleteOracle(suite_method, extra_state_count, max_symbols)
        if random is not None:
            oracle = RandomisedOracle(suite_method, walks, random, seed)
    options = SystemOptions(reset=reset, timeout=timeout, undefined=undefined)
    with ExitStack() as stack:
        connection, journal = stack.enter_context(connect_system(system, inputs, options)), None
        if cache is not None:
            journal = QueryCache(Path(cache), connection.identity, connection.inputs)
            stack.enter_context(closing(journal))
        teacher = Teacher(connection.driver, connection.inputs, budget=budget, journal=journal)
        try:
            teacher.resume()
            return run_rounds(teacher, oracle, max_states, progress)
        except (SystemFailure, LimitError) as error:
            if journal is not None and journal.queries:
                error.args = (f"{error} The answers so far are kept in {cache}.",)
            raise


def infer_to_file(
    output_path: Path,
    system: str,
    inputs: Sequence[str] | None,
    *,
    cache: Path | None,
    budget: int | None,
    **options: Any,
) -> tuple[Inference, Path]:
    """Call `infer`, write the model to `output_path`, and return the result and the cache's path.

    Without `cache`, answers are kept beside `output_path` until learning has finished.
    """
    if output_path.suffix.lower() not in WRITERS:
        raise ConfigError(
            f"{output_path}: a model file's name must end in one of {', '.join(WRITERS)}."
        )
    cache_path = cache or output_path.with_name(f"{output_path.name}.queries")
    # A model answers faster than a file is written, and only a budget interrupts it.
    is_simulated = is_model_file(system) and Path(system).exists()
    use_cache = cache or budget or cache_path.exists() or not is_simulated
    result = infer(
        system, inputs, budget=budget, cache=cache_path if use_cache else None, **options
    )
    write_model(result.model, output_path)
    if result.finished and cache is None:
        # A later version of the system must not be learned from these answers.
        cache_path.unlink(missing_ok=True)
    return result, cache_path


def parse_inputs(text: str) -> list[str]:
    """Parse `text`: comma-separated input names, or the path of a Mealy machine that has them."""
    if "," not in text and is_model_file(text):
        return list(read_mealy(text).inputs)
    rows = csv.reader(text.splitlines(), skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()]
