"""Telling each failure of a schedule to each of its URLs, once.

What was told is a label of the run, so a notifier that restarts neither repeats nor forgets it.
Prefect's automations cannot do this: their events do not say which schedule made a run, they try
a URL only once, and they take a run that waits behind others for one that has no worker.
"""

import logging
from datetime import UTC, datetime, timedelta

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import BlockDocument, DeploymentSchedule

from pretextlab.flows.abandoned import close_abandoned_runs
from pretextlab.flows.failures import Failure, FailureFinder
from pretextlab.flows.notifier_duty import take_duty
from pretextlab.flows.schedules import all_schedules
from pretextlab.flows.subscriptions import secret_blocks, subscription_in
from pretextlab.services import recipients
from pretextlab.services.schedules import MESSAGE_LABEL, SENT, secret_name

log = logging.getLogger(__name__)

# Not for ever: a service may show a message and still answer with an error.
MINUTES_BETWEEN_TRIES = (0.25, 1, 2, 5, 15, 60, 240, 1080)
# A schedule is absent for a moment while it is replaced.
_TIME_WITHOUT_SCHEDULE = timedelta(minutes=10)


class Teller:
    def __init__(self, client: SyncPrefectClient) -> None:
        self._client, self._finder = client, FailureFinder(client)

    def look(self) -> list[Exception]:
        """Send the messages that are due. Returns what kept it from any one schedule."""
        if not take_duty(self._client) or not (blocks := secret_blocks(self._client)):
            return []
        close_abandoned_runs()  # a worker that died with its run cannot report the crash
        named = {secret_name(name): (name, one) for name, _, one in all_schedules(self._client)}
        errors = []
        for block in blocks:
            try:
                if block.name in named:
                    self._tell(*named[block.name], block)
                elif block.updated and datetime.now(UTC) - block.updated > _TIME_WITHOUT_SCHEDULE:
                    self._client.delete_block_document(block.id)
                    log.info("Deleted the block %s, whose schedule is gone.", block.name)
            except Exception as error:
                errors.append(error)
        return errors

    def _tell(self, name: str, schedule: DeploymentSchedule, block: BlockDocument) -> None:
        subscription = subscription_in(block)
        failures = self._finder.failures(name, [schedule.id, *subscription.replaced])
        for number, url in enumerate(subscription.urls, 1):
            for failure in failures:
                # A URL that fails gets no more in this round, or it would hold up the others.
                if failure.time >= subscription.since and not self._try(name, failure, number, url):
                    break

    def _try(self, name: str, failure: Failure, number: int, url: str) -> bool:
        """Send the message if it is due. Returns False if it was, and did not get through."""
        label = f"{MESSAGE_LABEL}{failure.key}.url-{number}"
        tries, now = 0, datetime.now(UTC)
        if record := str(failure.run.labels.get(label, "")):
            if record == SENT:
                return True
            count, _, when = record.partition(" failed, last at ")
            tries, waited = int(count), (now - datetime.fromisoformat(when)) / timedelta(minutes=1)
            if tries > len(MINUTES_BETWEEN_TRIES) or waited < MINUTES_BETWEEN_TRIES[tries - 1]:
                return True
        if not take_duty(self._client):
            return False
        sent = recipients.send(url, *failure.message(name))
        record = SENT if sent else f"{tries + 1} failed, last at {now:%Y-%m-%dT%H:%M:%SZ}"
        self._client.update_flow_run_labels(failure.run.id, {label: record})
        how = "told" if sent else f"could not be told, at try {tries + 1},"
        log.info("URL %d of %s %s that %s %s.", number, name, how, failure.run.id, failure.outcome)
        return sent
