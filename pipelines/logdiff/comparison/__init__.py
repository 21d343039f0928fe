"""Comparison of the languages and structures of models, and of the k-sequences of logs."""
