"""Where steps run: a store, and a Dask cluster that starts when it is first needed."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from threading import Lock
from typing import Any
from uuid import uuid4

from pretextlab.arrays import Array
from pretextlab.encoders.base import Encoder, FittedOnRows, Training, remembering
from pretextlab.encoders.blocks import Blocks
from pretextlab.encoders.known_rows import encode_rows, with_known_rows
from pretextlab.encoders.pretext.pairing.base import Pairing
from pretextlab.evaluation.labels import Labels
from pretextlab.global_generators import between_turns
from pretextlab.pipeline.results import Data, Dealing, Fitted, LabelledRows
from pretextlab.sources.blocks import Block, count_blocks, rows_of_block
from pretextlab.sources.dataset import Dataset
from pretextlab.state import State
from pretextlab.store.store import Draft, Ref, Store


class Site:
    """Without `client`, as on a Dask worker, every step works in its own process."""

    def __init__(self, store: Store, client: Callable[[], Any] | None = None) -> None:
        self.store = store
        self.client = client

    def dataset(self, data: Data, *, labels: bool = True) -> Dataset:
        return Dataset(self.store.folder(data.ref), self.store.url_of(data.ref), labels=labels)

    def state(self, ref: Ref) -> State:
        return State.load(self.store.folder(ref))

    def labels(self, labelled: LabelledRows) -> Labels:
        return Labels.from_state(self.state(labelled.ref))

    def restore(self, fitted: Fitted[FittedOnRows]) -> Any:
        """What the part's own `restore` returns: for an encoder, a `Transform`."""
        return self.restore_all([fitted])[0]

    def restore_all(self, parts: Sequence[Fitted[FittedOnRows]]) -> list[Any]:
        """An encoder that feeds several of them is restored once, and encodes each batch once."""
        known: dict[str, Any] = {}

        def restored(fitted: Fitted[FittedOnRows]) -> Any:
            if fitted.digest not in known:
                found = self._restored(fitted, list(map(restored, fitted.inputs)))
                is_encoder = isinstance(fitted.part, Encoder)
                known[fitted.digest] = remembering(found) if is_encoder else found
            return known[fitted.digest]

        return list(map(restored, parts))

    def training(
        self, data: Data, inputs: Sequence[Fitted[FittedOnRows]], seed: int, *, labels: bool
    ) -> Training:
        dataset, dealt = self.dataset(data, labels=labels), None
        if (count := count_blocks(dataset)) > 1:
            dealing = Dealing(data, count, seed)
            dealt = Blocks(partial(_block_training, self.store, dealing, inputs, labels), count)
        return Training(dataset, seed, self.restore_all(inputs), client=self.client, dealt=dealt)

    def _restored(self, fitted: Fitted[FittedOnRows], inputs: list[Any]) -> Any:
        if fitted.dealing:
            assert isinstance(fitted.part, Pairing)
            each = partial(_block_pairs, self.store, fitted)
            return fitted.part.restore_blocks(Blocks(each, fitted.dealing.count))
        restored = fitted.part.restore(self.state(fitted.ref), inputs)
        return with_known_rows(restored, self.state(fitted.encoded)) if fitted.encoded else restored


class BlockSite(Site):
    """Sees one block of the training rows. What is made for a block is an entry of its own."""

    def __init__(self, store: Store, dealing: Dealing, number: int) -> None:
        super().__init__(store)
        data, count, self.seed = dealing.data, dealing.count, dealing.seed
        self.data, self.positions = data, rows_of_block(data.train, count, number, self.seed)
        self._recipe = {"data": data.train_inputs, "block": [number, count, self.seed]}

    def dataset(self, data: Data, *, labels: bool = True) -> Block:
        return Block(super().dataset(data, labels=labels), self.positions)

    def fit(self, part: FittedOnRows, inputs: Sequence[Fitted[FittedOnRows]]) -> Ref:
        def build(draft: Draft) -> dict[str, Any]:
            state = part.fit(self.training(self.data, inputs, self.seed, labels=False))
            state.save(draft.folder)
            return {**state.facts, "warnings": state.warnings}

        recipe = {"part": part.recipe(), "inputs": [one.digest for one in inputs]}
        return self.store.make(part.family, self._recipe | recipe, build)

    def _restored(self, fitted: Fitted[FittedOnRows], inputs: list[Any]) -> Any:
        part = fitted.part
        if fitted.dealing:
            return part.restore(self.state(self.fit(part, fitted.fit_inputs)), inputs)
        restored = part.restore(self.state(fitted.ref), inputs)
        if not (is_worth_storing(part) or (isinstance(part, Encoder) and part.stored_by_block)):
            return restored

        def build(draft: Draft) -> dict[str, Any]:
            encode_rows(self.dataset(self.data), restored).save(draft.folder)
            return {}

        ref = self.store.make("encoded", self._recipe | {"encoder": fitted.digest}, build)
        return with_known_rows(restored, self.state(ref))


def is_worth_storing(part: FittedOnRows) -> bool:
    """Whether its features of all rows are kept, for everything that it feeds."""
    return isinstance(part, Encoder) and part.costly and part.exportable


@between_turns()
def _block_training(
    store: Store,
    dealing: Dealing,
    inputs: Sequence[Fitted[FittedOnRows]],
    labels: bool,
    number: int,
) -> Training:
    site = BlockSite(store, dealing, number)
    return site.training(dealing.data, inputs, dealing.seed, labels=labels)


@between_turns()
def _block_pairs(store: Store, fitted: Fitted[FittedOnRows], number: int) -> tuple[Array, Any]:
    assert fitted.dealing
    site = BlockSite(store, fitted.dealing, number)
    return site.positions, site.restore(fitted)


@contextmanager
def open_site(cluster: str | None = None, *, dask: bool = True) -> Iterator[Site]:
    """Uses the scheduler at `cluster`, else that of `pretextlab up`, else this process.

    Without `dask` or a `cluster`, no step is offered one.
    """
    store = Store()
    with ExitStack() as stack:
        stack.enter_context(store.in_use(uuid4().hex))
        first_use = Lock()

        @cache
        def connection() -> Any:
            from pretextlab.cluster import Connection
            from pretextlab.services.addresses import dask_address

            return Connection(cluster or dask_address(), stack)

        def client() -> Any:
            with first_use:
                found = connection()
            return found.client()

        if cluster:
            # A wrong address should fail now, not after the data is read.
            connection()
        yield Site(store, client if dask or cluster else None)
