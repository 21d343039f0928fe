# Airflow with Celery workers, PostgreSQL, Redis and an S3 server. No secret has a default:
# docs/operating.md shows how to make infra/.env.
name: logdiff

x-airflow: &airflow
  image: logdiff
  pull_policy: never
  init: true
  restart: unless-stopped
  environment: &environment
    AIRFLOW__CORE__EXECUTOR: CeleryExecutor
    AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
    AIRFLOW__CORE__FERNET_KEY: ${FERNET_KEY:?}
    AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg://airflow:${POSTGRES_PASSWORD:?}@postgres/airflow
    AIRFLOW__CELERY__BROKER_URL: redis://:${REDIS_PASSWORD:?}@redis:6379/0
    AIRFLOW__API__SECRET_KEY: ${API_SECRET_KEY:?}
    AIRFLOW__API_AUTH__JWT_SECRET: ${JWT_SECRET:?}
    AIRFLOW__WORKERS__MIN_HEARTBEAT_INTERVAL: "1"
  volumes:
    - logs:/home/airflow/logs
  depends_on:
    migration: { condition: service_completed_successfully }
    redis: { condition: service_started }

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: ${S3_ACCESS_KEY:?}
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?}

x-s3-client: &s3-client
  <<: *s3-keys
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_REGION: us-east-1
  AWS_EC2_METADATA_DISABLED: "true"

services:
  postgres:
    image: postgres:16
    restart: unless-stopped
    environment:
      POSTGRES_USER: airflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, airflow]
      interval: 5s
      retries: 20

  redis:
    image: redis:8
    restart: unless-stopped
    command: [redis-server, --requirepass, "${REDIS_PASSWORD:?}"]

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command: server -dir=/data -s3
    environment: *s3-keys
    volumes:
      - s3:/data

  migration:
    <<: *airflow
    build: { context: .., dockerfile: infra/Dockerfile }
    pull_policy: build
    restart: "no"
    command: airflow db migrate
    depends_on:
      postgres: { condition: service_healthy }

  bucket:
    <<: *airflow
    restart: on-failure
    environment: *s3-client
    command:
      - python
      - -c
      - >-
        from pyarrow.fs import S3FileSystem;
        S3FileSystem(endpoint_override="http://s3:8333", region="us-east-1",
        allow_bucket_creation=True).create_dir("logdiff")
    depends_on:
      migration: { condition: service_completed_successfully }
      s3: { condition: service_started }

  api-server:
    <<: *airflow
    environment:
      <<: *environment
      AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE: /home/airflow/passwords.json
      PASSWORDS: '{"admin": "${ADMIN_PASSWORD:?}"}'
    command: [sh, -c, 'echo "$$PASSWORDS" > passwords.json && exec airflow api-server']
    ports:
      - 127.0.0.1:8080:8080

  dag-processor:
    <<: *airflow
    command: airflow dag-processor

  scheduler:
    <<: *airflow
    command: airflow scheduler --skip-serve-logs

  worker:
    <<: *airflow
    # A task uses all cores by itself.
    command: airflow celery worker --concurrency 2 --skip-serve-logs
    environment:
      <<: [*environment, *s3-client]
      LOGDIFF_CONFIG: /etc/logdiff.toml
      LOGDIFF_STORE: s3://logdiff/store
    volumes:
      - logs:/home/airflow/logs
      - ./logdiff.toml:/etc/logdiff.toml:ro
      - ${LOGDIFF_DROPS:?the folder that holds live/ and test/}:/drops:ro
    deploy:
      replicas: 2

volumes:
  logs:
  postgres:
  s3:
