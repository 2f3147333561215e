"""What every step is given: the store, and the backend for its pieces."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from uuid import uuid4

from pydantic import JsonValue

from pretextlab.arrays import Array
from pretextlab.encoders.base import FittedOnRows, RestoredPart, Training
from pretextlab.encoders.blocks import Blocks
from pretextlab.encoders.feature_cache import encode_rows, with_cached_features
from pretextlab.encoders.pretext.pairing.base import Pairing, Pairs
from pretextlab.encoders.restoring import restore_together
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
    """Opens what earlier steps have stored: datasets, states, labels and fitted parts."""

    def __init__(self, store: Store, backend: Backend = LOCAL) -> None:
        self.store = store
        self.backend = backend

    def dataset(self, data: Data, *, labels: bool = True) -> Dataset:
        """Open the dataset. Without `labels`, it reads as if it had none."""
        folder, url = self.store.folder(data.ref), self.store.url_of(data.ref)
        return Dataset(folder, url, labels=labels, finished=True)

    def state(self, ref: Ref) -> State:
        return State.load(self.store.folder(ref))

    def labels(self, labelled: LabelledRows) -> Labels:
        return Labels.from_state(self.state(labelled.ref))

    def restore(self, fitted: Fitted[FittedOnRows]) -> RestoredPart:
        """Return what the part's own `restore` returns: for an encoder, a `Transform`."""
        return self.restore_all([fitted])[0]

    def restore_all(self, parts: Sequence[Fitted[FittedOnRows]]) -> list[RestoredPart]:
        """Restore several parts. An encoder that they share encodes each batch of rows once."""
        return restore_together(parts, lambda fitted: fitted.digest, self._restored)

    def training(
        self, data: Data, inputs: Sequence[Fitted[FittedOnRows]], seed: int, *, labels: bool
    ) -> Training:
        """Return what a part with these `inputs` is fitted on. A large set comes in blocks too."""
        dataset, in_blocks = self.dataset(data, labels=labels), None
        if (count := count_blocks(dataset)) > 1:
            layout = BlockLayout(data, count, seed)
            in_blocks = Blocks(
                partial(_block_training, self.store, layout, inputs, labels), count, self.backend
            )
        return Training(
            dataset,
            seed,
            self.restore_all(inputs),
            backend=self.backend,
            in_blocks=in_blocks,
            reopen=partial(self.training, data, inputs, seed, labels=labels),
        )

    def _restored(self, fitted: Fitted[FittedOnRows], inputs: list[RestoredPart]) -> RestoredPart:
        if fitted.layout:
            assert isinstance(fitted.part, Pairing)
            each = partial(_block_pairs, self.store, fitted)
            return fitted.part.restore_blocks(Blocks(each, fitted.layout.count, self.backend))
        restored = fitted.part.restore(self.state(fitted.ref), inputs)
        return (
            with_cached_features(restored, self.state(fitted.encoded))
            if fitted.encoded
            else restored
        )


class BlockWorkspace(Workspace):
    """A workspace that sees one block of the training rows, and stores results for that block."""

    def __init__(self, store: Store, layout: BlockLayout, number: int) -> None:
        super().__init__(store)
        data, count, self.seed = layout.data, layout.count, layout.seed
        self.data, self.positions = data, rows_of_block(data.train, count, number, self.seed)
        self._recipe = {"data": data.train_inputs, "block": [number, count, self.seed]}

    def dataset(self, data: Data, *, labels: bool = True) -> Block:
        return Block(super().dataset(data, labels=labels), self.positions)

    def fit(self, part: FittedOnRows, inputs: Sequence[Fitted[FittedOnRows]]) -> Ref:
        """Fit `part` on this block alone, and store its state."""

        def build(draft: Draft) -> dict[str, JsonValue]:
            state = part.fit(self.training(self.data, inputs, self.seed, labels=False))
            return save_with_facts(state, draft)

        recipe = {"part": part.recipe(), "inputs": [one.digest for one in inputs]}
        return self.store.make(part.family, self._recipe | recipe, build)

    def _restored(self, fitted: Fitted[FittedOnRows], inputs: list[RestoredPart]) -> RestoredPart:
        part = fitted.part
        if fitted.layout:
            return part.restore(self.state(self.fit(part, fitted.fit_inputs)), inputs)
        restored = part.restore(self.state(fitted.ref), inputs)
        if not fitted.costly:
            return restored

        def build(draft: Draft) -> dict[str, JsonValue]:
            encode_rows(self.dataset(self.data), restored).save(draft.folder)
            return {}

        ref = self.store.make("encoded", self._recipe | {"encoder": fitted.digest}, build)
        return with_cached_features(restored, self.state(ref))


def save_with_facts(state: State, draft: Draft) -> dict[str, JsonValue]:
    """Write a part's state, and return its facts and warnings as the facts of its store entry."""
    state.save(draft.folder)
    return {**state.facts, "warnings": [*state.warnings]}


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
def _block_pairs(store: Store, fitted: Fitted[FittedOnRows], number: int) -> tuple[Array, Pairs]:
    assert fitted.layout
    workspace = BlockWorkspace(store, fitted.layout, number)
    return workspace.positions, workspace.restore(fitted)


@contextmanager
def open_workspace(cluster: str | None = None, *, dask: bool = False) -> Iterator[Workspace]:
    """Open the home's store, which `clean` leaves alone meanwhile, and `open_backend`'s backend."""
    store = Store()
    with store.in_use(uuid4().hex), open_backend(cluster, dask=dask) as backend:
        yield Workspace(store, backend)
