"""Evaluates a formula at all positions of all variants at once."""

from functools import reduce

import numpy as np

from logdiff.arrays import Bools, Int64s
from logdiff.rules.ltl import Formula
from logdiff.traces import Variants

_END = -1


class FormulaEvaluator:
    """Has a position for each event of `variants`, and an end position after each variant."""

    def __init__(self, variants: Variants) -> None:
        self._codes = {name: code for code, name in enumerate(variants.names)}
        self._events = np.insert(variants.events, variants.offsets[1:], _END)
        self._starts = variants.offsets[:-1] + np.arange(len(variants))
        self._event_mask = self._events != _END
        self._index = np.arange(len(self._events))
        self._cache: dict[Formula, Bools] = {}

    def count(self, formula: Formula) -> tuple[Int64s, Int64s]:
        """Count, per variant, the satisfied and the violated instances of `formula`.

        G(a -> b) has an instance wherever a holds; any other formula has one per trace.
        """
        match formula:
            case Formula("G", (Formula("->", (premise, conclusion)),)):
                premise_mask, satisfied_mask = (
                    self.evaluate_cached(premise) & self._event_mask,
                    self.evaluate_cached(conclusion),
                )
                return self._sum_by_variant(premise_mask & satisfied_mask), self._sum_by_variant(
                    premise_mask & ~satisfied_mask
                )
        satisfied_mask = self.evaluate_cached(formula)[self._starts]
        return satisfied_mask.astype(np.int64), (~satisfied_mask).astype(np.int64)

    def evaluate_cached(self, formula: Formula) -> Bools:
        if formula not in self._cache:
            self._cache[formula] = self._evaluate(formula)
        return self._cache[formula]

    def _evaluate(self, formula: Formula) -> Bools:
        event_mask = self._event_mask
        match formula.operator, [self.evaluate_cached(part) for part in formula.parts]:
            case "event", _:
                return self._events == self._codes.get(formula.name, _END - 1)
            case "true" | "false" as constant, _:
                return np.full(len(event_mask), constant == "true")
            case "!", [a]:
                return ~a
            case "&" | "|" as operator, parts:
                return reduce(np.logical_and if operator == "&" else np.logical_or, parts)
            case "->", [a, b]:
                return ~a | b
            case "<->", [a, b]:
                return a == b
            case "X", [a]:
                return np.roll(a & event_mask, -1) & event_mask
            case "N", [a]:
                return ~(np.roll(~a & event_mask, -1) & event_mask)
            case "Y", [a]:
                return np.roll(a & event_mask, 1) & event_mask
            case "F" | "O" as operator, [a]:
                return self._evaluate_until(event_mask, a, past=operator == "O")
            case "G" | "H" as operator, [a]:
                return ~self._evaluate_until(event_mask, ~a, past=operator == "H")
            case "U" | "S" as operator, [a, b]:
                return self._evaluate_until(a, b, past=operator == "S")
            case "R", [a, b]:
                return ~self._evaluate_until(~a, ~b)
            case "W", [a, b]:
                return ~self._evaluate_until(~b, ~a & ~b)
        raise ValueError(f"unknown operator {formula.operator}")

    def _evaluate_until(self, a: Bools, b: Bools, past: bool = False) -> Bools:
        """Evaluate `a` until `b` at the nearest position where b, not a, or the trace ends."""
        deciding_mask = b | ~a | ~self._event_mask
        if past:
            nearest = np.maximum.accumulate(np.where(deciding_mask, self._index, -1))
        else:
            nearest = np.minimum.accumulate(np.where(deciding_mask, self._index, len(a))[::-1])[
                ::-1
            ]
        return (b & self._event_mask)[nearest]

    def _sum_by_variant(self, mask: Bools) -> Int64s:
        return np.add.reduceat(mask, self._starts, dtype=np.int64)
