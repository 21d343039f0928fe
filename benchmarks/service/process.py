"""One process of the shop: `python -m benchmarks.service.process SERVICE [SOCKET_DESCRIPTOR]`."""

import random
import socket
import sys

import uvicorn
from fastapi import FastAPI

from benchmarks.service.database import create_database
from benchmarks.service.mailer import task_queue
from benchmarks.service.telemetry import configure_telemetry
from benchmarks.service.web_services import ROUTERS


def main() -> None:
    service = sys.argv[1]
    random.seed(service)
    configure_telemetry(service)
    if service not in ROUTERS:
        options = ("--pool=solo", "--without-gossip", "--without-mingle", "--without-heartbeat")
        task_queue.worker_main(["--quiet", "worker", "--loglevel=INFO", *options])
        return
    create_database()
    app = FastAPI()
    app.include_router(ROUTERS[service])
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_keep_alive=600))
    server.run([socket.socket(fileno=int(sys.argv[2]))])


if __name__ == "__main__":
    main()
