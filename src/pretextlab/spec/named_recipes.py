"""The methods of a fit whose classes are named, so that it needs no label."""

from dataclasses import replace

from pretextlab.encoders.class_names import NEEDS_A_MODEL_OF_BOTH, NEEDS_TEXT_OR_IMAGES
from pretextlab.errors import InputError
from pretextlab.parts.overlay import Document
from pretextlab.sources.class_names import Described
from pretextlab.sources.dataset import DatasetInfo
from pretextlab.spec.pooled import pooled
from pretextlab.spec.recipes import Recipe, recipes_for

# In comparing rows with names. psi finds a name's topic, and the model also knows names that are
# no topic, such as "negative".
_PSI_WEIGHT, _MODEL_WEIGHT, _WORDS_WEIGHT = 1.0, 2.0, 0.15


def with_class_names(
    recipes: dict[str, Recipe],
    classes: Described | None,
    info: DatasetInfo,
    model: str | None,
    rows: int,
) -> dict[str, Recipe]:
    """The `recipes` of `for_a_fit`, in which each that is blended learns from the names too.

    A member without them would rule out every class that has no label yet. Without `classes`, the
    names are those of the labels.
    """
    names: Document = {"kind": "class_names", "classes": {**classes} if classes else None}
    shared = names | _compared_by(info, model, rows)
    found = {}
    for name, one in recipes.items():
        if one.weight:
            head: Document = {"kind": "class_names", "of": _for_guesses(one.head)}
            found[f"{name}_named"] = replace(one, encoder=shared | {"of": one.encoder}, head=head)
        if not one.learned and not name.endswith("_pooled"):
            found[name] = replace(one, weight=0)
    plain: Document = {"kind": "pretrained", "model": model} if model else {"kind": "tfidf"}
    return found | {"nearest_name": Recipe(names | {"of": plain}, {"kind": "nearest_name"})}


def _for_guesses(head: Document) -> Document:
    """On guessed rows, least squares falls well behind."""
    if head["kind"] != "ridge":
        return head
    return {"kind": "logistic", "C": 10, "pooled": head.get("pooled", False)}


def _compared_by(info: DatasetInfo, model: str | None, rows: int) -> Document:
    """The keys `by` and `weights` of the encoder `class_names`."""
    frozen: list[Document] = [{"kind": "pretrained", "model": model}] if model else []
    if info.modality == "image":
        if not model:
            raise InputError(NEEDS_A_MODEL_OF_BOTH)
        return {"by": [*frozen]}
    if not info.columns_of("text"):
        raise InputError(NEEDS_TEXT_OR_IMAGES)
    first = next(iter(recipes_for("text", model, rows=rows).values()))
    # With too few rows for a psi, the first is the model itself, or the words.
    by = [(first.encoder, _PSI_WEIGHT)] if first.learned else []
    by += [*((one, _MODEL_WEIGHT) for one in frozen), (pooled({"kind": "tfidf"}), _WORDS_WEIGHT)]
    return {"by": [one for one, _ in by], "weights": [weight for _, weight in by]}
