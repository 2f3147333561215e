"""Where steps run: a store, and a Dask cluster that starts when it is first needed."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from uuid import uuid4

from pretextlab.evaluation.labels import Labels
from pretextlab.sources.dataset import Dataset
from pretextlab.state import State
from pretextlab.store.store import Ref, Store
from pretextlab.views.base import View
from pretextlab.views.registry import restore_view


class Site:
    """Without `client`, as on a Dask worker, every step works in its own process."""

    def __init__(self, store: Store, client: Callable[[], Any] | None = None) -> None:
        self.store = store
        self.client = client

    def dataset(self, data: Ref) -> Dataset:
        return Dataset(self.store.folder(data), self.store.url_of(data))

    def state(self, ref: Ref) -> State:
        return State.load(self.store.folder(ref))

    def labels(self, ref: Ref) -> Labels:
        return Labels.from_state(self.state(ref))

    def view(self, ref: Ref) -> View:
        return restore_view(self.state(ref))


@contextmanager
def open_site(cluster: str | None = None) -> Iterator[Site]:
    """Uses the scheduler at `cluster`, else that of `pretextlab up`, else this process."""
    store = Store()
    with ExitStack() as stack:
        stack.enter_context(store.in_use(uuid4().hex))
        clients: list[Any] = []

        def client() -> Any:
            from pretextlab.cluster import connect
            from pretextlab.services.addresses import dask_address

            if not clients:
                clients.append(stack.enter_context(connect(cluster or dask_address())))
            return clients[0]

        if cluster:
            # A wrong address should fail now, not after the data is read.
            client()
        yield Site(store, client)
