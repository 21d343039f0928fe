"""The typed Python API, one module per job; `logdiff` re-exports it."""
