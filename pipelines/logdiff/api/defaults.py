"""The defaults of `suite`, `run_suite` and `infer`. It imports no library, so --help stays fast."""

from logdiff.testgen.options import MAX_LEARNED_STATES, MAX_SYMBOLS, RANDOM_LENGTH, TIMEOUT_S

__all__ = ["MAX_LEARNED_STATES", "MAX_SYMBOLS", "RANDOM_LENGTH", "TIMEOUT_S"]
