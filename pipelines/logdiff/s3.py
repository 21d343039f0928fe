"""S3 configuration. Delta, Polars and PyArrow must all use the same endpoint and region."""

import os
import re

from pyarrow import fs

from logdiff.errors import ConfigError

_URL = re.compile(r"s3://[\w.-]+(/[^?#@]*)?", re.ASCII)


def validate_store_url(text: str) -> str:
    # The message leaves the URL out, since it may hold a password.
    if not _URL.fullmatch(text):
        raise ConfigError(
            "a store is a directory or s3://BUCKET/PREFIX. Credentials and the endpoint go in "
            "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL."
        )
    return text.rstrip("/")


def get_storage_options() -> dict[str, str]:
    """Return the options for Delta and Polars, which read credentials from the environment."""
    options = {"aws_region": _get_region()}
    if endpoint := _get_endpoint():
        allow_http = str(endpoint.startswith("http://")).lower()
        options |= {"aws_endpoint_url": endpoint, "aws_allow_http": allow_http}
    return options


def create_filesystem() -> fs.FileSystem:
    # The default timeout of three seconds is too short for a busy server.
    timeouts = {"connect_timeout": 10, "request_timeout": 60}
    return fs.S3FileSystem(region=_get_region(), endpoint_override=_get_endpoint(), **timeouts)


def _get_endpoint() -> str | None:
    return os.environ.get("AWS_ENDPOINT_URL") or None


def _get_region() -> str:
    return os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or "us-east-1"
