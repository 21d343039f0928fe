"""Moto as an S3 server on loopback."""

import sys
from http.client import HTTPConnection

from infra.services import LOOPBACK, Services, find_free_port, is_listening


def start_s3(services: Services, bucket: str) -> dict[str, str]:
    """Start moto with `bucket`; return its environment variables, which `services` also gets."""
    port = find_free_port()
    variables = {
        "AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{port}",
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    services.environment |= variables
    services.start("s3", sys.executable, "-m", "moto.server", "-H", LOOPBACK, "-p", port)
    services.wait_until("S3", lambda: is_listening(port))
    connection = HTTPConnection(LOOPBACK, port)
    connection.request("PUT", f"/{bucket}")
    if (status := connection.getresponse().status) != 200:
        raise SystemExit(f"S3 answered {status} when asked for the bucket {bucket}")
    connection.close()
    return variables
