"""A lock on an object store, which expires when its holder stops renewing it."""

import logging
import random
import threading
import time
from uuid import uuid4

from logdiff.errors import StoreError
from logdiff.store.file_storage import FileStorage

logger = logging.getLogger(__name__)

LEASE_SECONDS = 45.0


class Lease:
    """Each contender writes a claim and lists all claims; it wins only if there is no other.

    Of two concurrent contenders at least one sees the other, because S3 listings are strongly
    consistent. Ages are differences between server timestamps, so client clocks do not matter.
    """

    def __init__(self, storage: FileStorage, name: str) -> None:
        self._storage = storage
        self._claims_directory = f"locks/{name}"
        self._claim_file = f"{self._claims_directory}/{uuid4().hex}"
        self._renewed_at = 0.0
        self._released = threading.Event()
        self._renewer = threading.Thread(target=self._renew_until_released, daemon=True)

    def __enter__(self) -> Lease:
        backoff_s = 0.05
        while not self._try_acquire():
            self._storage.remove_file(self._claim_file)
            time.sleep(random.uniform(0, backoff_s))
            backoff_s = min(2 * backoff_s, 2.0)
        self._renewer.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._released.set()
        self._renewer.join()
        self._storage.remove_file(self._claim_file)

    @property
    def is_expired(self) -> bool:
        """Whether another contender may hold the lock, with a margin for a write in progress."""
        return time.monotonic() - self._renewed_at > 0.75 * LEASE_SECONDS

    def _try_acquire(self) -> bool:
        self._renew()
        claims = self._storage.list_files(self._claims_directory)
        if (now := claims.pop(self._claim_file, None)) is None:
            return False
        expired_claims = [
            name
            for name, modified_at in claims.items()
            if (now - modified_at).total_seconds() > LEASE_SECONDS
        ]
        for name in expired_claims:
            logger.info("Deleting the expired claim %s.", name)
            self._storage.remove_file(name)
        return len(expired_claims) == len(claims)

    def _renew(self) -> None:
        start_time = time.monotonic()
        self._storage.write_file(self._claim_file, b"claimed")
        self._renewed_at = start_time

    def _renew_until_released(self) -> None:
        while not self._released.wait(LEASE_SECONDS / 9) and not self.is_expired:
            try:
                self._renew()
            except StoreError as error:
                logger.warning(
                    "The lease %s could not be renewed: %s", self._claims_directory, error
                )
