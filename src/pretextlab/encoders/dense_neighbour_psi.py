"""The label-free psi for dense features, such as a network's, which a spec can name in one line."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from pretextlab.encoders.base import AnyEncoder, Encoder
from pretextlab.encoders.patches import Patches
from pretextlab.encoders.pretext.encoder import Pretext
from pretextlab.encoders.pretext.learners.kernel import Rbf
from pretextlab.encoders.pretext.learners.nearest_means import NearestMeans
from pretextlab.encoders.pretext.pairing.neighbours import Neighbours
from pretextlab.encoders.pretext.views.features import FeatureViews
from pretextlab.encoders.recipe import Recipe
from pretextlab.encoders.side_by_side import SideBySide, require_one_weight_each
from pretextlab.encoders.svd import Svd

WALK = Neighbours(k=10, normalise=True)


class DenseNeighbourPsi(Recipe):
    """Predicts the features of a row's neighbours, which several encoders find together.

    Encoders that err in different ways find more neighbours of the right class than any one does.
    It uses no label, and keeps no training row.
    """

    kind: Literal["dense_neighbour_psi"] = "dense_neighbour_psi"
    of: list[AnyEncoder] = Field(min_length=1)
    """The encoders. Each is cut to 256 half-whitened components, unless it is an `svd`."""
    weights: list[PositiveFloat] | None = None
    """How much each of them counts. By default 1."""

    @model_validator(mode="after")
    def _one_weight_each(self) -> Self:
        require_one_weight_each(self.of, self.weights)
        return self

    def inputs(self) -> Sequence[Encoder]:
        given, *others = each = list(map(_half_whitened, self.of))
        if others:
            given = _unit_pca(SideBySide(of=each, weights=self.weights))
        # `nearest_means` keeps fine classes apart, and `rbf` removes more noise.
        learners = NearestMeans(), Rbf(alphas=[0.01], pooled=True)
        psi = [Pretext(views=FeatureViews(x1=given), pairing=WALK, learner=it) for it in learners]
        # The features themselves bring back some of the detail that means of five rows lose.
        return [_unit_pca(SideBySide(of=[*psi, given], weights=[1, 1, 0.5]))]


def _half_whitened(encoder: Encoder) -> Encoder:
    """Else a few strong directions would choose the neighbours. `patches` are so already."""
    if isinstance(encoder, Svd):
        return encoder
    return _unit_pca(encoder, whiten=0 if isinstance(encoder, Patches) else 0.5)


def _unit_pca(encoder: Encoder, whiten: float = 0) -> Svd:
    """The encoder's principal components, with each row scaled to unit length."""
    return Svd(of=encoder, centre=True, whiten=whiten, pooled=True)
