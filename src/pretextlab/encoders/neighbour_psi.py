"""The label-free psi for text: a tree of pretexts and SVDs that a spec can name in one line."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from pretextlab.encoders.base import AnyEncoder, Encoder
from pretextlab.encoders.pretext.encoder import Pretext
from pretextlab.encoders.pretext.learners.linear import Ridge
from pretextlab.encoders.pretext.pairing.neighbours import Neighbours
from pretextlab.encoders.pretext.views.features import FeatureViews
from pretextlab.encoders.recipe import Recipe
from pretextlab.encoders.side_by_side import SideBySide
from pretextlab.encoders.svd import Svd
from pretextlab.encoders.tfidf import Tfidf

# Neighbours in psi are already close in topic, so the second walk is short, and coarser targets
# do as well in a third of the time.
SECOND_WALK = Neighbours(steps=4, stop=0.1, normalise=True)
SECOND_COMPONENTS = 96


class NeighbourPsi(Recipe):
    """Predicts, from a text's TF-IDF, the SVD features of its neighbours. It uses no label.

    A second round does the same with the neighbours that the first round's psi finds.
    """

    kind: Literal["neighbour_psi"] = "neighbour_psi"
    of: AnyEncoder = Tfidf()
    """X1, in which the first neighbours are found. Its rows should have unit length."""
    components: int = Field(default=256, ge=1)
    """The width of the first round's psi."""
    steps: int = Field(default=12, ge=0, le=1000)
    """The longest walk of the first round."""
    rounds: Literal[1, 2] = 2
    """With 2, the second round's psi stands beside the first's."""
    pooled: bool = False
    """Whether its SVDs are `pooled`, so that they store nothing of a single row."""

    def inputs(self) -> Sequence[Encoder]:
        walk = Neighbours(steps=self.steps, stop=0.05, normalise=True)
        first = self._round(self._unit_pca(self.of, self.components), walk)
        psi = self._unit_pca(first, self.components)
        if self.rounds == 1:
            return [psi]
        coarse = self._unit_pca(first, min(self.components, SECOND_COMPONENTS))
        second = self._round(coarse, SECOND_WALK.model_copy(update={"features": coarse}))
        return [SideBySide(of=[psi, self._unit_pca(second, coarse.components)])]

    def _round(self, targets: Encoder, pairing: Neighbours) -> Pretext:
        """Ridge from the features `of` a row to the `targets` of its neighbours."""
        views = FeatureViews(x1=self.of, x2=targets)
        return Pretext(views=views, pairing=pairing, learner=Ridge(alphas=[1]))

    def _unit_pca(self, encoder: Encoder, components: int) -> Svd:
        """The encoder's principal components, with each row scaled to unit length."""
        return Svd(of=encoder, components=components, centre=True, pooled=self.pooled)
