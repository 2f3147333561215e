"""The step that fits encoders, views and pairings."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar, cast

from pydantic import JsonValue

from pretextlab.encoders.base import Encoder, FittedOnRows
from pretextlab.encoders.feature_cache import encode_rows
from pretextlab.encoders.pretext.pairing.base import Pairing
from pretextlab.encoders.saved import Saved
from pretextlab.errors import InputError
from pretextlab.execution.lazy import PerProcess
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.results import BlockLayout, Data, Fitted
from pretextlab.pipeline.steps.training_log import training_log
from pretextlab.pipeline.steps.transfer import copy_saved
from pretextlab.pipeline.steps.workspace import (
    BlockWorkspace,
    Workspace,
    save_with_facts,
)
from pretextlab.sources.blocks import count_blocks
from pretextlab.store.digests import digest_of_json
from pretextlab.store.state import State
from pretextlab.store.store import Draft, Ref

P = TypeVar("P", bound=FittedOnRows)


def fit_with_inputs(
    run: Executor, data: Data, part: P, seed: int, epoch: int | None = None
) -> Fitted[P]:
    """Fit the parts that feed `part`, side by side, and then `part`. Each fit is a step.

    With `epoch`, the outermost networks that have a `score_at` are taken as they were then.
    """
    data = (data.same_labels if part.uses_labels else data.same_inputs) or data
    if isinstance(part, Saved):
        copied = run.here(copy_saved, data, part, seed)
        return cast("Fitted[P]", run(store_features, data, copied))
    feeding, within = [*part.inputs(), *part.fit_inputs()], None if part.scored_epochs else epoch
    inputs = run.each(lambda one: fit_with_inputs(run, data, one, seed, within), feeding)
    fitted = run(fit, data, part, inputs, seed)
    return run(take_epoch, data, fitted, epoch) if part.scored_epochs else fitted


def fit(
    workspace: Workspace, data: Data, part: P, inputs: Sequence[Fitted[FittedOnRows]], seed: int
) -> Fitted[P]:
    """Fit one part on the training rows. `inputs` are its `inputs` and then its `fit_inputs`."""
    count = count_blocks(workspace.dataset(data))
    within_blocks = isinstance(part, Pairing) and part.within_blocks and count > 1
    layout = BlockLayout(data, count, seed) if within_blocks else None
    training = partial(workspace.training, data, inputs, seed, labels=part.reads_labels)

    def build(draft: Draft) -> dict[str, JsonValue]:
        with training_log() as reported:
            if layout:
                state = _fit_each_block(workspace, layout, part, inputs)
            else:
                state = part.fit(replace(training(), checkpoints=draft.checkpoints))
        if not isinstance(state, State):
            raise InputError(f"`fit` of {type(part).__name__} must return a pretextlab.State.")
        return reported | save_with_facts(state, draft)

    own = part.recipe()
    if (content := part.content_for(training)) is not None:
        own["content"] = content
    rows = data.digest if part.reads_labels else data.train_inputs
    recipe = {"part": own, "data": rows, "inputs": [one.digest for one in inputs], "seed": seed}
    ref = workspace.store.make(part.family, recipe | {"blocks": count}, build)
    kept, others = tuple(inputs[: len(part.inputs())]), tuple(inputs[len(part.inputs()) :])
    # Parts that differ only in how they are fitted, and found the same state, share later results.
    applied = part.without_fit_settings()
    code = own if applied is part else applied.recipe()
    identity = [ref.digest, code, applied.model_dump(mode="json"), [one.digest for one in kept]]
    warnings = [*(text for one in inputs for text in one.warnings), *ref.facts["warnings"]]
    fitted = Fitted(ref, part, kept, digest_of_json(identity), tuple(dict.fromkeys(warnings)))
    fitted = replace(fitted, fit_inputs=others, layout=layout)
    if isinstance(part, Encoder):
        fitted = replace(fitted, costly=part.costly and part.exportable)
    return fitted if part.scored_epochs else store_features(workspace, data, fitted)


def take_epoch(
    workspace: Workspace, data: Data, trained: Fitted[P], epoch: int | None
) -> Fitted[P]:
    """Store a training's weights at one epoch by themselves, or for None its last ones."""

    def build(draft: Draft) -> dict[str, JsonValue]:
        trained.part.state_at_epoch(workspace.state(trained.ref), epoch).save(draft.folder)
        return trained.ref.facts if epoch is None else {}

    recipe = {"version": 1, "training": trained.ref.digest, "epoch": epoch}
    ref = workspace.store.make(trained.part.family, recipe, build)
    identity = digest_of_json([trained.digest, ref.digest])
    warnings = trained.warnings if epoch is None else ()
    taken = replace(trained, ref=ref, identity=identity, warnings=warnings)
    return store_features(workspace, data, taken)


def store_features(workspace: Workspace, data: Data, fitted: Fitted[P]) -> Fitted[P]:
    """If it is a costly encoder, store its features of all rows, for everything that it feeds."""
    # A larger set's features are stored block by block, when something asks for all of them.
    if fitted.costly and count_blocks(workspace.dataset(data)) == 1:
        return replace(fitted, encoded=_encode_all(workspace, data, fitted))
    return fitted


def _fit_each_block(
    workspace: Workspace,
    layout: BlockLayout,
    part: FittedOnRows,
    inputs: Sequence[Fitted[FittedOnRows]],
) -> State:
    """Return a state with the blocks' digests, their summed facts and the first one's warnings."""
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


def _encode_all(workspace: Workspace, data: Data, encoder: Fitted[FittedOnRows]) -> Ref:
    def build(draft: Draft) -> dict[str, JsonValue]:
        # A worker is sent the reference, and restores the encoder once.
        transform = PerProcess(partial(workspace.restore, encoder))
        dataset = workspace.dataset(data)
        gpu = any(one.part.needs_gpu for one in (encoder, *encoder.inputs))
        state = encode_rows(dataset, lambda rows: transform()(rows), workspace.backend, gpu=gpu)
        state.save(draft.folder)
        return {}

    recipe = {"version": 1, "inputs": [data.train_inputs, data.test_inputs, encoder.digest]}
    return workspace.store.make("encoded", recipe, build)
