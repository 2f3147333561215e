"""Who is told of a schedule's failures. It is kept in one of Prefect's Secret blocks.

So it lasts as long as the schedule, on whichever server that is, and no run is given it.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from uuid import UUID

from prefect.blocks.system import Secret
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import BlockDocument
from prefect.exceptions import ObjectNotFound
from pydantic import AwareDatetime, BaseModel, Field, SecretStr

from pretextlab.errors import InputError
from pretextlab.formats import require_format
from pretextlab.services.schedules import SECRET_PREFIX, secret_name

FORMAT = 1
_REPLACED_REMEMBERED = 10


class Subscription(BaseModel):
    format: int = FORMAT
    urls: list[str] = Field(repr=False)
    since: AwareDatetime
    """Failures before this are no news to these URLs."""
    replaced: list[UUID]
    """Earlier schedules of this name, whose runs may still be going on."""


def subscribe(
    client: SyncPrefectClient, name: str, urls: Sequence[str], replaced: Sequence[UUID] = ()
) -> None:
    """Tell `urls` of the failures of the schedule `name`, in place of those told until now."""
    new = Subscription(urls=list(urls), since=datetime.now(UTC), replaced=list(replaced))
    for block in secret_blocks(client, name):
        with suppress(InputError):  # a damaged one is overwritten
            old = subscription_in(block)
            new.replaced = [*new.replaced, *old.replaced][:_REPLACED_REMEMBERED]
            new.since = old.since if old.urls == new.urls else new.since
    secret = Secret[str](value=SecretStr(new.model_dump_json()))
    secret.save(secret_name(name), overwrite=True)


def unsubscribe(client: SyncPrefectClient, name: str) -> bool:
    """Delete the URLs of the schedule `name`. Returns whether it had any."""
    blocks = secret_blocks(client, name)
    for block in blocks:
        with suppress(ObjectNotFound):
            client.delete_block_document(block.id)
    return bool(blocks)


def secret_blocks(client: SyncPrefectClient, name: str | None = None) -> list[BlockDocument]:
    """The block of the schedule `name` if it has one, or the blocks of all schedules."""
    # Not Secret.load, which emits an event each time.
    pattern = SECRET_PREFIX if name is None else secret_name(name)
    query = {"block_documents": {"name": {"like_": pattern}}, "include_secrets": True}
    found = client.request("POST", "/block_documents/filter", json=query).json()
    return [BlockDocument(**one) for one in found if one["name"].startswith(pattern)]


def subscription_in(block: BlockDocument) -> Subscription:
    place = f"Prefect's block {block.name}"
    try:
        content = json.loads(block.data["value"])
        require_format(content, FORMAT, place)
        return Subscription(**content)
    except InputError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError):  # their text would quote the URLs
        raise InputError(f"{place} is damaged. Set its schedule again, with --notify.") from None
