"""Rerunnable steps that the CLI, the Python API and the DAGs all call."""
