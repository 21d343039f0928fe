"""Finding state across runs: statuses, acceptances and verdicts."""
