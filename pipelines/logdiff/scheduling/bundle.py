"""Lets Airflow find the DAGs wherever logdiff is installed."""

from typing import Any

from airflow.dag_processing.bundles.local import LocalDagBundle

from logdiff.resources import get_resource_directory


class LogdiffBundle(LocalDagBundle):
    """Name it as a `classpath` in Airflow's setting `dag_bundle_config_list`."""

    def __init__(self, **arguments: Any) -> None:
        super().__init__(path=str(get_resource_directory("dags")), **arguments)
