"""Detection accuracy with default settings, beside a plain baseline."""
