"""The store's key for pseudonyms."""

import secrets

from logdiff.store.store import Store

REDACTION_KEY_FILE = "redaction.key"


def load_redaction_key(store: Store) -> bytes:
    """Return the key of `store`, after creating a random one if it has none."""
    if key := store.read_file(REDACTION_KEY_FILE):
        return key
    with store.lock("redaction-key"):
        if not (key := store.read_file(REDACTION_KEY_FILE)):
            store.write_file(REDACTION_KEY_FILE, key := secrets.token_hex(32).encode())
    return key
