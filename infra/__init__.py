"""Starts Airflow for logdiff on one machine."""
