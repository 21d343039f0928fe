# From the repository's root: docker build --file infra/Dockerfile --tag logdiff .
FROM python:3.14-slim

RUN pip install --no-cache-dir uv && useradd --create-home --uid 50000 airflow

COPY pyproject.toml README.md infra/requirements-cluster.txt /source/
COPY pipelines /source/pipelines
COPY sql /source/sql
COPY dags /source/dags
RUN uv pip install --system --no-cache --compile-bytecode \
    --constraint /source/requirements-cluster.txt "/source[cluster]"

USER airflow
WORKDIR /home/airflow
ENV AIRFLOW_HOME=/home/airflow \
    NUMBA_CACHE_DIR=/home/airflow/numba \
    AIRFLOW__CORE__LOAD_EXAMPLES=False \
    AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_CONFIG_LIST='[{"name": "logdiff", "classpath": "logdiff.scheduling.bundle.LogdiffBundle", "kwargs": {}}]'
# A volume mounted here takes this owner.
RUN mkdir logs

CMD ["airflow", "version"]
