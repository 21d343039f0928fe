"""The scheduled workflows, as tasks that `logdiff run` and the DAGs both call: see `tasks`.

Importing this package has no side effects and loads no large library, so DAG files may do it.
"""
