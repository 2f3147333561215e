"""What the ridge and PCR heads share: a linear map, and a softmax for its probabilities."""

from abc import abstractmethod

from pretextlab.arrays import Array, Matrix
from pretextlab.heads.base import Examples
from pretextlab.heads.calibration import softmax
from pretextlab.heads.least_squares import LinearProbe
from pretextlab.heads.pooled_weights import PoolingHead, pooled_weights
from pretextlab.heads.shallow import Targets
from pretextlab.store.state import State


class LinearHead(PoolingHead):
    @abstractmethod
    def _probe(self, features: Matrix, targets: Targets) -> LinearProbe: ...

    def _fit(self, examples: Examples, targets: Targets) -> State:
        probe = self._probe(examples.features, targets)
        arrays = {"weights": probe.weights, "intercept": probe.intercept}
        if self.pooled:
            arrays["weights"] = pooled_weights(probe.weights, examples.features, targets)
        return State(arrays=arrays, settings={"sharpness": probe.sharpness})

    def _predict(self, state: State, features: Matrix) -> Array:
        return LinearProbe(state.arrays["weights"], state.arrays["intercept"]).predict(features)

    def _probabilities(self, state: State, scores: Array) -> Array:
        return softmax(state.settings["sharpness"] * scores)
