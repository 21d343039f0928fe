"""The methods, and the defaults of testing and learning. The CLI imports this for its help."""

from enum import StrEnum

MAX_SYMBOLS = 20_000_000
MAX_LEARNED_STATES = 1000
TIMEOUT_S = 10.0
RANDOM_LENGTH = 3.0


class Method(StrEnum):
    """A way to build a complete test suite for a Mealy machine."""

    W = "w"
    WP = "wp"
    HSI = "hsi"
    H = "h"
    SPY = "spy"
    SPY_H = "spy-h"
    H_ADS = "h-ads"
    I_ADS = "i-ads"

    @property
    def randomisable(self) -> bool:
        """Whether it has a random mode; the adaptive methods need a finite set of infixes."""
        return self not in (Method.H, Method.SPY, Method.SPY_H)
