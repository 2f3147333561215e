"""The step that brings a saved model into the store, so that no later step needs its folder."""

from pathlib import Path

from pydantic import JsonValue

from pretextlab.encoders.base import Encoder, FittedOnRows, Training
from pretextlab.encoders.saved import Saved
from pretextlab.model.parts import SavedPart
from pretextlab.model.saving import open_model
from pretextlab.pipeline.steps.results import Data, Fitted
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.store.digests import digest_of_json
from pretextlab.store.store import Draft


def copy_saved(workspace: Workspace, data: Data, part: Saved, seed: int) -> Fitted[Saved]:
    """Copy the model's parts as the input of `part`, and check that the data suits them."""
    model = open_model(Path(part.run), part.method, allow_code=part.allow_code)

    def build(draft: Draft) -> dict[str, JsonValue]:
        training = Training(workspace.dataset(data, labels=False), seed, [model.info])
        part.fit(training).save(draft.folder)
        return {}

    recipe = {"part": part.recipe(), "data": data.train_inputs, "allow_shift": part.allow_shift}
    ref = workspace.store.make(part.family, recipe, build)
    (saved,), title = model.encoders.saved, model.info.title
    source, parts = _copied(workspace, part, saved), [one.part for one in saved.tree()]
    warnings = []
    if part.uses_labels:
        warnings.append(
            f"the saved model was built from the labels of {title}. Its scores are too high if "
            "those rows are among the test rows here."
        )
    if any(one.keeps_rows for one in parts):
        warnings.append(f"the saved model keeps rows of {title}, and so will any that holds it.")
    identity = digest_of_json([ref.digest, source.digest])
    is_costly = any(isinstance(one, Encoder) and one.costly for one in parts)
    return Fitted(ref, part, (source,), identity, tuple(warnings), costly=is_costly)


def _copied(workspace: Workspace, owner: Saved, saved: SavedPart) -> Fitted[FittedOnRows]:
    def build(draft: Draft) -> dict[str, JsonValue]:
        saved.state.save(draft.folder)
        return {}

    part, inputs = saved.part, tuple(_copied(workspace, owner, one) for one in saved.inputs)
    recipe = {"version": 1, "model": owner.recipe(), "state": saved.name}
    ref = workspace.store.make(part.family, recipe, build)
    # A whole recipe would look for a pretrained model by its name, which the state does better.
    code = part.recipe() if owner.allow_code else part.version
    identity = [ref.digest, code, saved.entry()["settings"], [one.digest for one in inputs]]
    return Fitted(ref, part, inputs, digest_of_json(identity))
