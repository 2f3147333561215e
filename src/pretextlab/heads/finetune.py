"""Fine-tuning a context encoder."""

from functools import partial
from typing import Literal

from pretextlab.encoders.base import Encoder
from pretextlab.encoders.pretext.encoder import Pretext
from pretextlab.encoders.pretext.learners.context_encoder import ContextEncoder, EncoderPsi
from pretextlab.encoders.pretext.views.image import ImageView
from pretextlab.heads.network import Supervised
from pretextlab.nn.supervised import Features, encoder_features
from pretextlab.store.state import State


class FineTune(Supervised):
    """The method's context encoder under a linear head, all trained on each budget's labels."""

    kind: Literal["finetune"] = "finetune"

    def check(self, encoder: Encoder) -> None:
        if not (isinstance(encoder, Pretext) and isinstance(encoder.learner, ContextEncoder)):
            raise ValueError("fine-tuning needs `learner: {kind: context_encoder}`")

    def backbone(self, view: ImageView, start: State) -> Features:
        psi = EncoderPsi.from_state(start)
        return partial(encoder_features, view.mask, psi.architecture, psi.weights)
