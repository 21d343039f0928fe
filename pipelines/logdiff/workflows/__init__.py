"""Workflow definitions: periods, trace selections and baseline policies."""
