"""The methods that advice compares on a dataset: its baselines, and the candidates to beat them."""

from dataclasses import dataclass, field

from pretextlab.encoders.base import FittedOnRows
from pretextlab.encoders.pretext.encoder import Pretext
from pretextlab.encoders.pretext.views.base import View
from pretextlab.errors import InputError
from pretextlab.evaluation.labels import Task
from pretextlab.evaluation.metrics import FOR_NUMBERS, FOR_TAGS, METRICS, Metric
from pretextlab.parts.overlay import Document, overlay
from pretextlab.parts.settings import Settings
from pretextlab.pipeline.advice.masks import Masks, masks_for
from pretextlab.sources.dataset import DatasetInfo, Modality
from pretextlab.spec.experiment import SHARED
from pretextlab.spec.loading import validated
from pretextlab.spec.method import Method, method_over
from pretextlab.spec.pooled import pooled
from pretextlab.spec.recipes import recipes_for

# The name of the baseline that is the plain input under a tuned ridge head.
WHOLE = "whole"


@dataclass(frozen=True)
class PilotCandidate:
    """A learned method that the pilot tries. None of them uses labels in its pretext."""

    name: str
    keys: Document
    """The method as a spec writes it."""
    masks: dict[str, View] = field(default_factory=dict)
    """Its views by name, if it predicts a hidden part of each row from the rest."""

    @property
    def pretexts(self) -> list[Pretext]:
        return _pretexts_in(method_of(self.keys).features)

    @property
    def learner(self) -> str:
        kinds = dict.fromkeys(pretext.learner.kind for pretext in self.pretexts)
        return "+".join(kinds) or "none"

    @property
    def title(self) -> str:
        return f"{self.name} with the {self.learner} learner" if self.masks else self.name


@dataclass(frozen=True)
class PilotMethods:
    """The baselines and the candidates for one dataset, and the metric to compare them by."""

    baselines: dict[str, Document]
    recipes: list[PilotCandidate]
    """The learned methods of `spec.recipes`, which draw partners from a row's neighbours."""
    masks: Masks
    metric: Metric
    modality: Modality
    encoder: str | None = None
    """The name of a pretrained model."""

    @property
    def is_costly(self) -> bool:
        """Whether rows are slow to encode."""
        return self.modality == "image" or self.encoder is not None

    def usual(self) -> list[PilotCandidate]:
        """Return the candidates to run if there is no pilot.

        Neighbours win on some tables and masks on others, so a table gets one of each.
        """
        recipe, mask = self.recipes[:1], self.mask_candidates()[:1]
        if self.modality == "arrays":  # Two views were given, to be used.
            return mask + recipe
        return recipe + mask if self.modality == "table" else recipe or mask

    def mask_candidates(self) -> list[PilotCandidate]:
        """Return each combination of masks and each single mask, with each learner."""
        views, candidates = self.masks.views, []
        groups = self.masks.combinations | {name: [name] for name in views}
        for learner in self.masks.learners:
            for name, parts in groups.items():
                own = {part: views[part] for part in parts}
                keys = pooled(
                    {"views": [*map(keys_of, own.values())], "learner": {"kind": learner}}
                )
                candidates.append(PilotCandidate(name, _with_balanced_head(keys, self.metric), own))
        return candidates


def pilot_methods(
    info: DatasetInfo,
    metric: Metric = METRICS["accuracy"],
    *,
    rows: int | None = None,
    encoder: str | None = None,
) -> PilotMethods:
    """Return the methods that suit a dataset.

    `metric` is the default one of its labels, and so tells their task. `rows` counts its training
    rows, and `encoder` names a pretrained model.
    """
    task: Task = "numbers" if metric.name in FOR_NUMBERS else "classes"
    task = "tags" if metric.name == FOR_TAGS[0] else task
    recipes = recipes_for(info.modality, encoder, task=task, rows=rows, kinds=info.inputs.values())
    methods = {name: _with_balanced_head(one.method, metric) for name, one in recipes.items()}
    baselines = {name: keys for name, keys in methods.items() if not recipes[name].learned}
    learned = [
        PilotCandidate(name, keys) for name, keys in methods.items() if recipes[name].learned
    ]
    masks = masks_for(info, encoder)
    if encoder and info.image_shape and learned:
        # At the size that the model needs, ridge between pixels is slow and cannot compete.
        masks = Masks()
    if not (learned or masks.views):
        raise InputError(
            f"{info.title} has one input column and {rows} training rows, from which no pretext "
            "can learn. Add columns, or unlabelled rows."
        )
    whole: Document
    if masks.views:
        whole = {"use": "whole", "views": keys_of(next(iter(masks.views.values())))}
    else:
        whole = {"encoder": (baselines.get("pixels") or next(iter(baselines.values())))["encoder"]}
    return PilotMethods(
        baselines | {WHOLE: _with_balanced_head(whole, metric)},
        learned,
        masks,
        metric,
        info.modality,
        encoder,
    )


def _with_balanced_head(keys: Document, metric: Metric) -> Document:
    """Return `keys`, with a head that weighs all classes alike if `metric` does."""
    if metric.name != "balanced_accuracy":
        return keys
    return overlay(keys | {"head": keys.get("head", SHARED["head"])}, {"head": {"balanced": True}})


def method_of(keys: Document) -> Method:
    """Return the method that `keys` mean in a spec with no other settings."""
    return validated(Method, method_over(SHARED, keys), "The method")


def keys_of(part: Settings) -> Document:
    """Return `part` as a spec writes it: its kind, and only the settings that were given."""
    given = part.model_dump(mode="json", exclude_unset=True)
    for key, value in part:
        if key in given and isinstance(value, Settings):
            given[key] = keys_of(value)
    return {"kind": dict(part)["kind"]} | given


def _pretexts_in(part: FittedOnRows) -> list[Pretext]:
    if isinstance(part, Pretext):
        return [part]
    return [found for one in part.inputs() for found in _pretexts_in(one)]
