"""The code that the DAG files share. This is the only package that needs Airflow."""
