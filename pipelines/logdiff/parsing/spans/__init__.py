"""Spans: naming their events, and linearizing span trees into event sequences."""
