"""The shop's task queue: Celery, with a directory as its broker."""

import logging

from celery import Celery, signals

from benchmarks.service.regressions import (
    OUTBOX_DIRECTORY,
    QUEUE_DIRECTORY,
    apply_delay,
    get_work_directory,
)

logger = logging.getLogger("shop")
_outbox = get_work_directory() / OUTBOX_DIRECTORY
_queue = get_work_directory() / QUEUE_DIRECTORY
task_queue = Celery("shop", broker="filesystem://")
task_queue.conf.update(
    broker_transport_options={
        "data_folder_in": str(_queue),
        "data_folder_out": str(_outbox),
        "control_folder": str(get_work_directory() / "control"),
        "polling_interval": 0.05,
    },
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
)


@signals.after_task_publish.connect
def move_messages_to_queue(**_: object) -> None:
    """Rename finished messages, because the worker fails on a file that is half written."""
    for path in _outbox.iterdir():
        path.move_into(_queue)


@task_queue.task(name="send_receipt")
def send_receipt(order_id: int, customer_id: int) -> None:
    logger.info("Rendering the receipt of order %d", order_id)
    apply_delay("mailer")
    logger.info("Receipt sent to customer%d@example.com", customer_id)
