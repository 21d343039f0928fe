"""Test suites and scenarios from models."""
