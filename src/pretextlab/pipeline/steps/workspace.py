"""What every step is given: the store, and the backend for its pieces."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any
from uuid import uuid4

from pretextlab.arrays import Array
from pretextlab.encoders.base import Encoder, FittedOnRows, Training, caching_last_batch
from pretextlab.encoders.blocks import Blocks
from pretextlab.encoders.known_rows import encode_rows, with_known_rows
from pretextlab.encoders.pretext.pairing.base import Pairing
from pretextlab.evaluation.labels import Labels
from pretextlab.execution.backend import Backend
from pretextlab.execution.global_generators import between_turns
from pretextlab.execution.local import LOCAL
from pretextlab.execution.opening import open_backend
from pretextlab.pipeline.steps.results import BlockLayout, Data, Fitted, LabelledRows
from pretextlab.sources.blocks import Block, count_blocks, rows_of_block
from pretextlab.sources.dataset import Dataset
from pretextlab.store.state import State
from pretextlab.store.store import Draft, Ref, Store


class Workspace:
    def __init__(self, store: Store, backend: Backend = LOCAL) -> None:
        self.store = store
        self.backend = backend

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
                known[fitted.digest] = caching_last_batch(found) if is_encoder else found
            return known[fitted.digest]

        return list(map(restored, parts))

    def training(
        self, data: Data, inputs: Sequence[Fitted[FittedOnRows]], seed: int, *, labels: bool
    ) -> Training:
        dataset, in_blocks = self.dataset(data, labels=labels), None
        if (count := count_blocks(dataset)) > 1:
            layout = BlockLayout(data, count, seed)
            in_blocks = Blocks(
                partial(_block_training, self.store, layout, inputs, labels), count, self.backend
            )
        return Training(
            dataset, seed, self.restore_all(inputs), backend=self.backend, in_blocks=in_blocks
        )

    def _restored(self, fitted: Fitted[FittedOnRows], inputs: list[Any]) -> Any:
        if fitted.layout:
            assert isinstance(fitted.part, Pairing)
            each = partial(_block_pairs, self.store, fitted)
            return fitted.part.restore_blocks(Blocks(each, fitted.layout.count, self.backend))
        restored = fitted.part.restore(self.state(fitted.ref), inputs)
        return with_known_rows(restored, self.state(fitted.encoded)) if fitted.encoded else restored


class BlockWorkspace(Workspace):
    """Sees one block of the training rows. What is made for a block is an entry of its own."""

    def __init__(self, store: Store, layout: BlockLayout, number: int) -> None:
        super().__init__(store)
        data, count, self.seed = layout.data, layout.count, layout.seed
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
        if fitted.layout:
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
    layout: BlockLayout,
    inputs: Sequence[Fitted[FittedOnRows]],
    labels: bool,
    number: int,
) -> Training:
    workspace = BlockWorkspace(store, layout, number)
    return workspace.training(layout.data, inputs, layout.seed, labels=labels)


@between_turns()
def _block_pairs(store: Store, fitted: Fitted[FittedOnRows], number: int) -> tuple[Array, Any]:
    assert fitted.layout
    workspace = BlockWorkspace(store, fitted.layout, number)
    return workspace.positions, workspace.restore(fitted)


@contextmanager
def open_workspace(cluster: str | None = None, *, dask: bool = False) -> Iterator[Workspace]:
    """The home's store, kept from `clean`, and the backend that `open_backend` gives."""
    store = Store()
    with store.in_use(uuid4().hex), open_backend(cluster, dask=dask) as backend:
        yield Workspace(store, backend)
