"""The protocol by which long operations report progress, independent of any terminal."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

logger = logging.getLogger(__name__)

Advance = Callable[[float], None]


class Progress:
    """Logs the duration of each step. The CLI passes a subclass that draws bars."""

    @contextmanager
    def step(self, description: str, total: float | None = None) -> Iterator[Advance]:
        """Run one step; the caller reports each amount done, in the units of `total`."""
        start_time = time.monotonic()
        yield lambda amount: None
        logger.info("%s took %.2f s.", description, time.monotonic() - start_time)


SILENT = Progress()
