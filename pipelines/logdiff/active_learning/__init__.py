"""Active learning of a running system by queries."""
