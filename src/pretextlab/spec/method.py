"""A method: encoders, a head and a role."""

from typing import Literal, Self

from pydantic import (
    Field,
    PrivateAttr,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from pretextlab.encoders.base import AnyEncoder, Encoder, Role, outermost_parts
from pretextlab.encoders.pretext.encoder import Pretext
from pretextlab.encoders.pretext.learners.base import AnyLearner
from pretextlab.encoders.pretext.pairing.base import AnyPairing
from pretextlab.encoders.pretext.view_features import ViewFeatures
from pretextlab.encoders.pretext.views.base import AnyView
from pretextlab.encoders.side_by_side import SideBySide
from pretextlab.heads.base import AnyHead, EndToEndHead, Head, TuningHead
from pretextlab.heads.blend import BlendHead
from pretextlab.parts.overlay import Document, overlay, overlay_value
from pretextlab.parts.settings import Settings

PRETEXT_KEYS = ("views", "pairing", "learner")


class Method(Settings):
    """One curve. Its `views`, `pairing`, `learner` and `head` overlay those of the experiment."""

    encoder: AnyEncoder | None = None
    """The features: an encoder, or a list of them side by side. By default `use` decides."""
    use: Literal["psi", "x1", "x2", "whole", "fit"] | None = None
    """Without an `encoder`: the pretext's psi (the default), X1, X2 or the whole input. `fit` is
    the blend that `pretextlab fit` makes for the data, with its own encoders and heads."""
    model: str | None = None
    """With `use: fit`, a pretrained model, as for `fit --encoder`."""
    classes: Literal[True] | dict[str, str | None] | None = None
    """With `use: fit`, learn from class names too, as `fit --classes` does: `true` for the names of
    the labels, or each name with a description."""
    views: list[AnyView] | None = Field(None, min_length=1)
    """A mapping, or a list of them to put several pretexts side by side."""
    pairing: AnyPairing | None = None
    """Changes to the pairing."""
    learner: AnyLearner | None = None
    """Changes to the learner."""
    head: AnyHead
    """Changes to the head."""
    role: Role | None = None
    """What the curve is. Gains are stated against the baselines. By default the encoder decides."""
    _epoch: int | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        given = [key for key in ("use", *PRETEXT_KEYS) if getattr(self, key) is not None]
        if self.encoder and given:
            raise ValueError(f"`encoder` and `{given[0]}` both name the features. Remove one")
        if self.use == "fit":
            if given[1:] or self.head != BlendHead():
                key = given[1] if given[1:] else "head"
                raise ValueError(f"`use: fit` chooses its own features and heads. Remove `{key}`")
            return self
        if self.model:
            raise ValueError("`model` goes with `use: fit`. Move it into a `pretrained` encoder")
        if self.classes:
            raise ValueError("`classes` goes with `use: fit`. Move it into a `class_names` encoder")
        if self.encoder is None and len(given) <= len(PRETEXT_KEYS):
            raise ValueError("a method has no features. Give it an `encoder`, or `views`")
        if self.use != "psi" and len(self.views or ()) > 1:
            raise ValueError("only a psi can combine several views. Give this method one")
        self.head.check(self.features)
        if len(self._scored_epochs()) > 1:
            raise ValueError("its networks differ in `score_at`. Give them the same, or only one")
        return self

    @model_serializer(mode="wrap")
    def _without_unused_keys(self, serialize: SerializerFunctionWrapHandler) -> Document:
        return {key: value for key, value in serialize(self).items() if value is not None}

    @property
    def features(self) -> Encoder:
        """The method's encoder: `encoder`, or else the one that `use` and `views` describe."""
        if self.encoder:
            return self.encoder
        if self.use == "fit":  # It has none until the data is read, and it is written out.
            return SideBySide.model_construct(of=[])
        keys = {"pairing": self.pairing, "learner": self.learner}
        each: list[Encoder] = [
            Pretext.model_validate({"views": views, **keys})
            if self.use == "psi"
            else ViewFeatures.model_validate({"views": views, "use": self.use})
            for views in self.views or ()
        ]
        return each[0] if len(each) == 1 else SideBySide(of=each)

    @property
    def effective_role(self) -> Role:
        """`role`, or else the one that follows from the encoder."""
        role = "learned" if self.use == "fit" else self.features.default_role
        # An untrained network that is fine-tuned is supervised learning from scratch.
        is_from_scratch = role == "control" and isinstance(self.head, TuningHead)
        return self.role or ("baseline" if is_from_scratch else role)

    @property
    def uses_labels(self) -> bool:
        """Whether its encoder is built from the training labels."""
        return self.features.uses_labels

    @property
    def can_cross_validate(self) -> bool:
        """False if its encoder has seen every label, or if each fit trains a network."""
        return not isinstance(self.head, EndToEndHead) and not self.uses_labels

    @property
    def exportable(self) -> bool:
        """Whether a run saves its encoder as a model, for `embed` and `load`."""
        is_psi = self.effective_role == "learned" and isinstance(self.head, Head)
        is_tuned = self.epoch is None and isinstance(self.head, TuningHead)
        return (is_psi or is_tuned) and self.features.exportable

    @property
    def epoch(self) -> int | None:
        """For one of `snapshots`, the epoch whose weights it scores."""
        return self._epoch

    def snapshots(self) -> list[Self]:
        """This method at each epoch of its network's `score_at`.

        They are controls, since a run's model holds only the last epoch.
        """
        found = []
        for epoch in next(iter(self._scored_epochs()), ()) if self.epoch is None else ():
            found.append(self.model_copy(update={"role": "control"}))
            found[-1]._epoch = epoch
        return found

    def _scored_epochs(self) -> set[tuple[int, ...]]:
        networks = outermost_parts(self.features, lambda part: part.scored_epochs)
        return {tuple(network.scored_epochs) for network in networks}


def method_over(shared: Document, own: Document) -> Document:
    """A method's own keys laid over the experiment's `views`, `pairing`, `learner` and `head`."""
    if own.get("encoder") is not None:
        return overlay({"head": shared["head"]}, own)
    if own.get("use") == "fit":
        return overlay({"head": {"kind": "blend"}}, own)
    method = overlay({"use": "psi", **shared}, own)
    views = own.get("views", {})
    if not views and not shared["views"]:
        return method | {"views": None}
    each = views if isinstance(views, list) else [views]
    return method | {"views": [overlay_value(shared["views"], one) for one in each]}
