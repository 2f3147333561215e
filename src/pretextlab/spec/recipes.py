"""For each kind of data, the baselines that a practitioner would use and the label-free methods.

`init`, `advise`, `benchmark` and `fit` all read them. The settings were chosen on held-out training
rows, one set for each kind of data; docs/concepts/methods.md describes them.
"""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from pretextlab.evaluation.labels import Task
from pretextlab.parts.overlay import Document
from pretextlab.sources.dataset import Modality
from pretextlab.spec.pooled import pooled

# With fewer rows, a row's ten nearest are a large part of the data, and say little of its class.
FEWEST_ROWS_FOR_NEIGHBOURS = 100
_THUMBNAIL_SIDE, _PATCH_SIDE, _PRETRAINED_SIDE = 8, 32, 224
_RIDGE: Document = {"kind": "ridge", "alpha": 1}
_TRANSFORMED: Document = {"kind": "transformed", "of": {"kind": "ridge"}}


@dataclass(frozen=True)
class Recipe:
    """A default method: the keys of its encoder and head, and its part in a fit."""

    encoder: Document
    head: Document
    learned: bool = False
    """False for a baseline."""
    weight: float = 0.0
    """Its weight in a fit's blend, before any label is seen. The weights of a set sum to 1."""

    @property
    def method(self) -> Document:
        """Its keys in a spec. They share no object with any others, so YAML needs no anchors."""
        return dict(json.loads(json.dumps({"encoder": self.encoder, "head": self.head})))


def recipes_for(
    modality: Modality,
    model: str | None = None,
    *,
    task: Task = "classes",
    rows: int | None = None,
    kinds: Collection[str] = (),
) -> dict[str, Recipe]:
    """The default methods for a kind of data, by name: the recommended one first, baselines last.

    Args:
        modality: The kind of data.
        model: A pretrained model of text or images, which some of the methods then use.
        task: What the labels are.
        rows: The number of training rows. With too few, nothing is learned from neighbours.
        kinds: The kinds of the input columns of a mixed table, such as "text" and "number".
    """
    if modality == "text":
        found = _text(model, task=task)
    elif modality == "image":
        found = _images(model, task=task)
    elif modality in ("mixed", "vectors"):
        usual = ("text", "number") if modality == "mixed" else ("vector",)
        found = _several_kinds(set(kinds or usual), model, task=task)
    else:
        found = _columns(task=task)
    if rows is not None and rows < FEWEST_ROWS_FOR_NEIGHBOURS:
        found = {name: one for name, one in found.items() if "neighbours" not in name}
    total = sum(one.weight for one in found.values())
    return {
        # A run saves the encoders of its learned methods.
        name: Recipe(
            pooled(one.encoder) if one.learned else one.encoder,
            one.head,
            one.learned,
            one.weight / total,
        )
        for name, one in found.items()
    }


def for_a_fit(recipes: dict[str, Recipe], *, task: Task) -> dict[str, Recipe]:
    """Those of `recipes` that a fit blends (with a weight) or only compares with (without).

    A fit saves all that it blends. So a baseline that would keep something of single rows is only
    compared with, and its weight goes to a pooled form of it, named NAME_pooled. One with a
    transformed target is no plain recipe to compare with, so only its pooled form is fitted.
    """
    found: dict[str, Recipe] = {}
    for name, one in recipes.items():
        if one.head["kind"] == "transformed":
            found[name] = _pooled_baseline(one, task=task)
        elif one.weight and not one.learned and one.encoder["kind"] != "pretrained":
            found |= {
                name: replace(one, weight=0),
                f"{name}_pooled": _pooled_baseline(one, task=task),
            }
        elif one.weight or not one.learned:
            found[name] = one
    return found


def evenly(recipe: Recipe, task: Task) -> Recipe:
    """A fit's heads weigh all classes alike. Its blend restores the shares that labels support."""
    if task != "classes" or recipe.head["kind"] == "nearest_name":
        return recipe
    return replace(recipe, head=recipe.head | {"balanced": True})


def _pooled_baseline(exact: Recipe, *, task: Task) -> Recipe:
    """The nearest thing to a baseline whose saved model holds no training row."""
    encoder, head = pooled(exact.encoder), pooled(exact.head)
    if encoder["kind"] == "pixels":  # A class's weights look like its few images.
        encoder["size"] = _THUMBNAIL_SIDE
    if head["kind"] == "forest":
        head = {"kind": "distilled_forest"}
    elif head["kind"] == "svm":
        bandwidth = 1.5 if task == "numbers" else 1.0
        encoder = {"kind": "fourier", "of": encoder, "components": 2048, "bandwidth": bandwidth}
        head = {"kind": "ridge"}
    return replace(exact, encoder=encoder, head=head)


def image_side(model: str | None = None) -> int:
    """The `source.size` that the recipes for images need."""
    return _PRETRAINED_SIDE if model else _PATCH_SIDE


def _text(model: str | None, *, task: Task) -> dict[str, Recipe]:
    tfidf: Document = {"kind": "tfidf"}
    psi: Document = {"kind": "neighbour_psi"}
    # TF-IDF keeps the rare words that tell close classes apart, once there are labels to use them.
    blend = _side_by_side([psi, tfidf], weights=[1, 0.6])
    # Numbers range from nearly exact to nearly all noise, so no one penalty suits them.
    ridge: Document = {"kind": "ridge"} if task == "numbers" else _RIDGE
    topics: Document = {"kind": "svd", "of": tfidf, "components": 64}
    baselines = {
        "tfidf": Recipe(tfidf, ridge, weight=1),
        "tfidf_svd": Recipe({"kind": "svd", "of": tfidf}, ridge),
        "tfidf_svd_64": Recipe(topics, ridge),
    }
    if task == "numbers":
        baselines["tfidf_transformed"] = Recipe(topics, _TRANSFORMED, weight=2)
    if task == "tags":
        return _tagged_text(model, baselines)
    if not model:
        return {
            "neighbours": Recipe(psi, ridge, learned=True, weight=2),
            "neighbours_tfidf": Recipe(blend, ridge, learned=True),
            **baselines,
        }
    frozen: Document = {"kind": "pretrained", "model": model}
    on_frozen, head = _neighbours_among(frozen), _for_unit_rows(task=task)
    # The words know the data's own jargon and language, which the model may not.
    both = _side_by_side([on_frozen, psi], weights=[1, 0.7])
    return {
        "both_neighbours": Recipe(both, head, learned=True, weight=6),
        "pretrained_neighbours": Recipe(on_frozen, head, learned=True),
        "neighbours": Recipe(psi, ridge, learned=True, weight=1),
        "pretrained": Recipe(frozen, head, weight=2),
        **baselines,
    }


def _tagged_text(model: str | None, baselines: dict[str, Recipe]) -> dict[str, Recipe]:
    """A tag often hangs on a few words, which a text's embedding drowns among its other topics."""
    ridge: Document = {"kind": "ridge"}
    found = {"neighbours": Recipe({"kind": "neighbour_psi"}, ridge, learned=True, weight=1)}
    if model:
        found["pretrained"] = Recipe({"kind": "pretrained", "model": model}, ridge, weight=2)
    keywords = Recipe({"kind": "tfidf"}, {"kind": "relevance"}, weight=1)
    return (
        found | {"keywords": keywords} | {k: replace(it, weight=0) for k, it in baselines.items()}
    )


def _images(model: str | None, *, task: Task) -> dict[str, Recipe]:
    pixels: Document = {"kind": "pixels", "size": _PATCH_SIDE}
    head = _for_unit_rows(task=task)
    baselines = {
        "pixels": Recipe(pixels, _linear(task=task), weight=0.5),
        "pixels_svm": Recipe(pixels, _kernel(task=task)),
        "pixels_forest": Recipe(pixels, {"kind": "forest"}),
    }
    if model:
        frozen: Document = {"kind": "pretrained", "model": model}
        psi = _neighbours_among(frozen)
        return {
            "pretrained_neighbours": Recipe(psi, head, learned=True, weight=6),
            "pretrained": Recipe(frozen, head, weight=3),
            **baselines,
        }
    patches: Document = {"kind": "patches"}
    psi = {"kind": "dense_neighbour_psi", "of": [patches, {"kind": "hog"}]}
    return {
        "neighbours": Recipe(psi, head, learned=True, weight=6),
        "patches": Recipe(patches, head, learned=True, weight=2),
        **baselines,
    }


def _columns(*, task: Task, beside_vectors: bool = False) -> dict[str, Recipe]:
    columns: Document = {"kind": "columns"}
    if beside_vectors:
        columns["only"] = ["number", "category"]
    ranks = columns | {"numbers": "quantile"}
    views: Document = {"kind": "features", "x1": ranks}
    # With the columns alone as X2, a narrow table's psi is too narrow for curved boundaries.
    widened: Document = {**views, "x2": {"kind": "fourier", "of": ranks}}
    pairing: Document = {"given": "neighbours", "k": 10, "steps": 12, "stop": 0.02}
    local = _pretext(widened, pairing, {"kind": "nearest_means", "metric": "euclidean"})
    psi = _side_by_side([local, _pretext(views, pairing, {"kind": "rbf", "alphas": [0.01]})])
    head: Document = {"kind": "logistic", "C": 15} if task == "classes" else {"kind": "ridge"}
    found = {
        "neighbours": Recipe(psi, head, learned=True, weight=3 if task == "classes" else 1),
        "columns": Recipe(columns, _linear(task=task), weight=0.5 if task == "classes" else 1),
        "columns_svm": Recipe(columns, _kernel(task=task), weight=1),
        "columns_extra_trees": Recipe(columns, {"kind": "forest", "split": "random"}, weight=1),
        "columns_forest": Recipe(columns, {"kind": "forest"}),
    }
    if task != "numbers":
        return found
    # A number may follow a column's value or, if that has a long tail, its rank.
    both = _side_by_side([columns, ranks])
    process: Document = {"kind": "transformed", "of": {"kind": "gaussian_process"}}
    weights = {"neighbours": 0.5, "columns": 0.5, "columns_extra_trees": 2}
    return {
        **{name: replace(one, weight=weights.get(name, one.weight)) for name, one in found.items()},
        "columns_transformed": Recipe(both, _TRANSFORMED, weight=1),
        "columns_gp": Recipe(both, process, weight=3),
    }


def _vectors(*, task: Task) -> dict[str, Recipe]:
    """Columns of vectors mostly hold a pretrained model's features, so they are treated alike."""
    given: Document = {"kind": "columns", "only": ["vector"]}
    psi, head = _neighbours_among(given | {"numbers": "raw"}), _for_unit_rows(task=task)
    return {
        "neighbours": Recipe(psi, head, learned=True, weight=2),
        "vectors": Recipe(given, _linear(task=task), weight=1),
        "vectors_svm": Recipe(given, _kernel(task=task), weight=1),
    }


def _several_kinds(kinds: set[str], model: str | None, *, task: Task) -> dict[str, Recipe]:
    """Each kind of column gets its own encoder. They are tried side by side, and each alone."""
    own = {"text": _text(model, task=task)} if "text" in kinds else {}
    if "vector" in kinds:
        own["vectors"] = _vectors(task=task)
    if kinds & {"number", "category"}:
        own["columns"] = _columns(task=task, beside_vectors="vector" in kinds)
    if len(own) == 1:
        return own.popitem()[1]
    best = {f"{kind}_neighbours": next(iter(found.values())) for kind, found in own.items()}
    plain = dict(next(it for it in found.items() if not it[1].learned) for found in own.values())
    trees = {name: it for name, it in own.get("columns", {}).items() if "extra_trees" in name}
    for_numbers = {
        name: replace(it, weight=2)
        for found in own.values()
        for name, it in found.items()
        if it.head["kind"] == "transformed"
    }

    def together(recipes: dict[str, Recipe], *, learned: bool) -> Recipe:
        encoder = _side_by_side([one.encoder for one in recipes.values()])
        return Recipe(encoder, _for_unit_rows(task=task), learned, weight=3)

    return {
        "neighbours": together(best, learned=True),
        **{name: replace(one, weight=1) for name, one in best.items()},
        "all_inputs": together(plain, learned=False),
        **{name: replace(one, weight=0.5) for name, one in (plain | trees).items()},
        **for_numbers,
    }


def _neighbours_among(encoder: Document) -> Document:
    """A psi that predicts a neighbouring row's embedding, which `encoder` gives."""
    return {"kind": "dense_neighbour_psi", "of": [{"kind": "svd", "of": encoder, "centre": True}]}


def _pretext(views: Document, pairing: Document, learner: Document) -> Document:
    return {"kind": "pretext", "views": views, "pairing": pairing, "learner": learner}


def _side_by_side(encoders: list[Document], weights: Sequence[float] = ()) -> Document:
    joined: Document = {"kind": "side_by_side", "of": [*encoders]}
    if weights:
        joined["weights"] = [*weights]
    return joined


def _linear(*, task: Task) -> Document:
    return {"kind": "logistic" if task == "classes" else "ridge"}


def _kernel(*, task: Task) -> Document:
    return {"kind": "svm", "C": 10} if task == "classes" else {"kind": "svm"}


def _for_unit_rows(*, task: Task) -> Document:
    """The head for rows of unit length. With many classes, logistic is well ahead of ridge."""
    return {"kind": "logistic", "C": 10} if task == "classes" else {"kind": "ridge"}
