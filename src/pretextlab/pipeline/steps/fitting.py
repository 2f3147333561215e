"""Fitting encoders, views and pairings, and embedding the labelled rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from scipy import sparse

from pretextlab.arrays import Matrix
from pretextlab.encoders.base import Encoder, FittedOnRows, in_batches
from pretextlab.encoders.known_rows import encode_rows
from pretextlab.encoders.pretext.pairing.base import Pairing
from pretextlab.errors import InputError
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.results import BlockLayout, Data, Features, Fitted, LabelledRows
from pretextlab.pipeline.steps.workspace import BlockWorkspace, Workspace, is_worth_storing
from pretextlab.sources.blocks import count_blocks
from pretextlab.store.digests import digest_of_json
from pretextlab.store.state import State
from pretextlab.store.store import Draft, Ref, Store

P = TypeVar("P", bound=FittedOnRows)


def fit_with_inputs(run: Executor, data: Data, part: P, seed: int) -> Fitted[P]:
    """For a pretext: its views and its pairs, side by side, and then its learner."""
    feeding = [*part.inputs(), *part.fit_inputs()]
    inputs = run.each(lambda one: fit_with_inputs(run, data, one, seed), feeding)
    return run(fit, data, part, inputs, seed)


def fit(
    workspace: Workspace, data: Data, part: P, inputs: Sequence[Fitted[FittedOnRows]], seed: int
) -> Fitted[P]:
    """`inputs` are the part's `inputs` and then its `fit_inputs`."""

    count = count_blocks(workspace.dataset(data))
    within_blocks = isinstance(part, Pairing) and part.within_blocks and count > 1
    layout = BlockLayout(data, count, seed) if within_blocks else None
    training = partial(workspace.training, data, inputs, seed, labels=part.uses_labels)

    def build(draft: Draft) -> dict[str, Any]:
        if layout:
            state = _fit_each_block(workspace, layout, part, inputs)
        else:
            state = part.fit(replace(training(), checkpoints=draft.checkpoints))
        if not isinstance(state, State):
            raise InputError(f"`fit` of {type(part).__name__} must return a pretextlab.State.")
        state.save(draft.folder)
        return {**state.facts, "warnings": state.warnings}

    own = part.recipe()
    if (content := part.content_for(training)) is not None:
        own["content"] = content
    rows = data.digest if part.uses_labels else data.train_inputs
    recipe = {"part": own, "data": rows, "inputs": [one.digest for one in inputs], "seed": seed}
    ref = workspace.store.make(part.family, recipe | {"blocks": count}, build)
    kept, others = tuple(inputs[: len(part.inputs())]), tuple(inputs[len(part.inputs()) :])
    identity = [ref.digest, own, part.model_dump(mode="json"), [one.digest for one in kept]]
    warnings = [*(text for one in inputs for text in one.warnings), *ref.facts["warnings"]]
    fitted = Fitted(ref, part, kept, digest_of_json(identity), tuple(dict.fromkeys(warnings)))
    fitted = replace(fitted, fit_inputs=others, layout=layout)
    # A larger set's are stored block by block, when something asks for all of them.
    if is_worth_storing(part) and count == 1:
        return replace(fitted, encoded=_encode_all(workspace, data, fitted))
    return fitted


def _fit_each_block(
    workspace: Workspace,
    layout: BlockLayout,
    part: FittedOnRows,
    inputs: Sequence[Fitted[FittedOnRows]],
) -> State:
    """It holds the blocks' digests, their summed facts, and the first one's warnings."""
    refs = list(
        workspace.backend.map(
            lambda number: BlockWorkspace(workspace.store, layout, number).fit(part, inputs),
            range(layout.count),
            "Pairing rows",
        )
    )
    names = [name for name in refs[0].facts if name != "warnings"]
    return State(
        {"blocks": [ref.digest for ref in refs]},
        facts={name: sum(ref.facts[name] for ref in refs) for name in names},
        warnings=[f"In one of {len(refs)} blocks, {text}" for text in refs[0].facts["warnings"]],
    )


@dataclass(frozen=True)
class _Encoding:
    """Travels to a worker as a reference, and is restored there once."""

    store: Store
    encoder: Fitted[FittedOnRows]

    def __call__(self, rows: pa.Table) -> Matrix:
        return self._transform(rows)

    @cached_property
    def _transform(self) -> Any:
        return Workspace(self.store).restore(self.encoder)


def _encode_all(workspace: Workspace, data: Data, encoder: Fitted[FittedOnRows]) -> Ref:
    def build(draft: Draft) -> dict[str, Any]:
        encode = _Encoding(workspace.store, encoder)
        encode_rows(
            workspace.dataset(data), encode, workspace.backend, gpu=encoder.part.needs_gpu
        ).save(draft.folder)
        return {}

    recipe = {"version": 1, "inputs": [data.train_inputs, data.test_inputs, encoder.digest]}
    return workspace.store.make("encoded", recipe, build)


def embed(
    workspace: Workspace, data: Data, labels: LabelledRows | None, encoder: Fitted[Encoder]
) -> Features:
    """The features of the labelled rows, if there are any, and their width."""

    def build(draft: Draft) -> dict[str, Any]:
        if labels and encoder.part.stores_features:
            train, test = _features_of(workspace, data, labels, encoder)
            State(arrays={"train": train, "test": test}).save(draft.folder)
            return {"width": train.shape[1]}
        first = workspace.dataset(data, labels=False).take("train", np.arange(1))
        return {"width": checked_features(workspace.restore(encoder), encoder.part, first).shape[1]}

    recipe = {"version": 2, "inputs": [data.digest, labels and labels.digest, encoder.digest]}
    ref = workspace.store.make("features", recipe, build)
    return Features(ref, encoder, ref.facts["width"])


def labelled_features(
    workspace: Workspace, data: Data, labels: LabelledRows, features: Features
) -> tuple[Matrix, Matrix]:
    """Of the labelled training rows and of the labelled test rows, each (n, d)."""
    if not features.encoder.part.stores_features:
        return _features_of(workspace, data, labels, features.encoder)
    arrays = workspace.state(features.ref).arrays
    return arrays["train"], arrays["test"]


def _features_of(
    workspace: Workspace, data: Data, labels: LabelledRows, encoder: Fitted[Encoder]
) -> tuple[Matrix, Matrix]:
    dataset, labelled = workspace.dataset(data, labels=False), workspace.labels(labels)
    transform = workspace.restore(encoder)
    train = checked_features(transform, encoder.part, dataset.take("train", labelled.train_rows))
    if not labels.test:
        return train, train[:0]
    return train, checked_features(
        transform, encoder.part, dataset.take("test", labelled.test_rows)
    )


def checked_features(transform: Any, encoder: Encoder, rows: pa.Table) -> Matrix:
    features = in_batches(transform, rows)
    features = sparse.csr_array(features) if sparse.issparse(features) else np.asarray(features)
    if features.ndim != 2 or features.shape[0] != len(rows):
        raise InputError(
            f"The encoder {encoder.kind} gave features of shape {features.shape} for {len(rows)} "
            "rows. It must give a matrix with one row for each."
        )
    if not np.isfinite(features.data if sparse.issparse(features) else features).all():
        raise InputError(
            f"The encoder {encoder.kind} gave features that are NaN or infinite. "
            "Check its settings, and how it treats missing values."
        )
    return features
