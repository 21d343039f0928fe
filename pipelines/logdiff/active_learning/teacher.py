"""Answers queries from the observation tree, from the query cache, or else from the system."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from logdiff.active_learning.driver import Driver, format_query
from logdiff.active_learning.observation_tree import ObservationTree
from logdiff.active_learning.query_cache import QueryCache
from logdiff.active_learning.system_under_test import SystemFailure
from logdiff.arrays import Int32s
from logdiff.testgen.input_sequences import InputWords

# The number of cached queries that are repeated, to verify that the system is unchanged.
_VERIFIED_QUERY_COUNT = 16


class BudgetExceededError(Exception):
    """The next query would exceed the budget."""


class _OutputCodes(dict[str, int]):
    def __missing__(self, name: str) -> int:
        self[name] = len(self)
        return self[name]


class Teacher:
    """Answers queries within `budget`.

    Cached answers enter the tree only when they are queried. So a resumed run makes the same
    queries as an uninterrupted one, and learns the same model.
    """

    def __init__(
        self,
        driver: Driver,
        inputs: Sequence[str],
        *,
        budget: int | None = None,
        journal: QueryCache | None = None,
    ) -> None:
        self.driver, self.inputs = driver, tuple(inputs)
        self.tree = ObservationTree(len(inputs))
        self._budget, self._cache = budget, journal
        self._names = np.array(self.inputs, object)
        self._codes = _OutputCodes()
        self._cached_tree: ObservationTree | None = None
        self._sent: bytes | None = None  # The word sent since the last reset.

    @property
    def cost(self) -> int:
        return self.driver.symbols + self.driver.resets

    @property
    def outputs(self) -> tuple[str, ...]:
        return tuple(self._codes)

    def resume(self) -> None:
        """Load the cached answers, and verify a sample of them against the system."""
        if self._cache is None or not (queries := self._cache.read()):
            return
        self._cached_tree = ObservationTree(len(self.inputs))
        symbol_indices = {name: symbol for symbol, name in enumerate(self.inputs)}
        words = [
            np.array([symbol_indices[name] for name in inputs], np.int32) for inputs, _ in queries
        ]
        for word, (_, outputs) in zip(words, queries, strict=True):
            self._cached_tree.record(word, self._encode_outputs(outputs))
        # The checks must leave most of a small budget for learning.
        max_check_cost = np.inf if self._budget is None else self._budget / 4
        for word in words[:: -(len(words) // _VERIFIED_QUERY_COUNT + 1)]:
            if self.cost + len(word) < max_check_cost:
                self._check_consistency(
                    word, self._send(word), self._cached_tree.lookup_outputs(word), is_cached=True
                )

    def query(self, word: Int32s) -> Int32s:
        """Return the outputs for `word`, and record them in the tree."""
        recorded = self.tree.lookup_outputs(word)
        if len(recorded) == len(word):
            return recorded
        outputs = recorded if self._cached_tree is None else self._cached_tree.lookup_outputs(word)
        if len(outputs) < len(word):
            cached, outputs = outputs, self._send(word)
            if self._cached_tree is not None:
                self._check_consistency(word, outputs, cached, is_cached=True)
            self._check_consistency(word, outputs, recorded, is_cached=False)
            if self._cache is not None:
                self._cache.append(self.driver.inputs, self.driver.outputs)
        self.tree.record(word, outputs)
        return outputs

    def run_tests(self, tests: InputWords, expected: Int32s) -> bool:
        """Query `tests` until one does not give the `expected` outputs; return whether all did."""
        symbols, query_word = tests.symbols, self.query
        return all(
            query_word(symbols[start:end]).tobytes() == expected[start:end].tobytes()
            for start, end in pairwise(tests.offsets.tolist())
        )

    def _send(self, word: Int32s) -> Int32s:
        """Send `word`, without a reset if it extends the previous word."""
        encoded_word = word.tobytes()
        reset = self._sent is None or not encoded_word.startswith(self._sent)
        suffix = word if reset else word[len(self.driver.inputs) :]
        if self._budget is not None and self.cost + reset + len(suffix) > self._budget:
            raise BudgetExceededError
        self._sent = encoded_word
        return self._encode_outputs(self.driver.send(self._names[suffix].tolist(), reset=reset))

    def _encode_outputs(self, outputs: Sequence[str]) -> Int32s:
        return np.fromiter(map(self._codes.__getitem__, outputs), np.int32, len(outputs))

    def _check_consistency(
        self, word: Int32s, outputs: Int32s, recorded: Int32s, *, is_cached: bool
    ) -> None:
        if outputs.tobytes().startswith(recorded.tobytes()):
            return
        index = int(np.argmax(outputs[: len(recorded)] != recorded))
        actual, expected = self.outputs[outputs[index]], self.outputs[recorded[index]]
        advice = "Does a reset clear all of its state?"
        if is_cached and self._cache is not None:
            advice = f"If it has changed since the last run, delete {self._cache.path}."
        query = format_query(self._names[word[: index + 1]].tolist())
        raise SystemFailure(
            f"the system is inconsistent: it ended the query {query} with {actual!r}, "
            f"and before with {expected!r}. {advice}"
        )
