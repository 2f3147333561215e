"""Delivering records that may have waited: which failures are worth another try, and which not."""

import logging
from contextlib import suppress

from filelock import Timeout
from mlflow.exceptions import MlflowException

from pretextlab.endpoints.addresses import tracking_uri
from pretextlab.errors import InputError, TransientError, message_of
from pretextlab.tracking.database import open_client
from pretextlab.tracking.mlflow_run import RecordSender
from pretextlab.tracking.pending import PendingRecord, pending_records
from pretextlab.urls import without_password

log = logging.getLogger(__name__)


def sender_of(record: PendingRecord) -> RecordSender:
    """Connects to MLflow. Raises TransientError if the record's server is not there just now."""
    if not record.is_for_this_server:
        raise TransientError("it goes to another server than MLflow's present one")
    return RecordSender(open_client(tracking_uri()), record)


def deliver_pending_records() -> None:
    """Send the records that no living process holds. That of a killed run ends as KILLED."""
    for record in pending_records():
        with suppress(Timeout), record.lock.acquire(blocking=False):
            sender = sender_of(record)
            try:
                # Another process may just have sent it.
                with suppress(FileNotFoundError):
                    record.read()
                record.end()
                sender.send_new_entries()
                record.remove()
            except Exception as error:
                log.warning("%s has not reached MLflow: %s.", record.path, cause_of(error))
                if sender.sent and is_refusal(error):
                    give_up(record, sender)


def is_refusal(error: Exception) -> bool:
    """Whether no later try would do better. A wrong password may yet be put right."""
    if isinstance(error, MlflowException):
        return bool(error.error_code == "INVALID_PARAMETER_VALUE")
    return isinstance(error, InputError)


def give_up(record: PendingRecord, sender: RecordSender | None) -> None:
    """Delete the record, and mark what MLflow has of it as FAILED."""
    with suppress(Exception):
        if sender:
            sender.close("FAILED")
    record.remove()


def cause_of(error: Exception) -> str:
    """One short clause for a message, without any password."""
    text = without_password(message_of(error))
    if isinstance(error, MlflowException):
        text = without_password(str(error.message))[:300]
    # An outage's message goes on to a remedy, and here there is nothing to do.
    return text.partition(". Start it")[0].partition("\n")[0].rstrip(".")
