"""Temporal rules: mining and checking."""
