"""The facts about a payment on which its later steps and its receipt depend."""

from collections import defaultdict

from logdiff.arrays import Bools
from logdiff.simulate.terminals import Terminals

PAYMENT_TYPES = ("chip", "contactless", "swipe")

# For each fact, such as "tip" or "signature", the mask of the payments for which it holds.
type Facts = defaultdict[str, Bools]

# The live rates of the three paths that `vanished_path` chooses from.
OPTIONAL_PATH_RATES = (0.006, 0.02, 0.08)


def abort_payments(
    terminals: Terminals, mask: Bools, outcome: str, template: str, median_ms: float = 8
) -> Bools:
    """Log `template` for `mask`, stop those payments with `outcome`, and return them."""
    terminals.log_message(mask, template, median_ms)
    return terminals.stop(mask, outcome)
