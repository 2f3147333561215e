"""Fine-tuning a method's network."""

from typing import Literal

from pretextlab.encoders.base import Encoder
from pretextlab.encoders.network_path import networks_within, require_one_network
from pretextlab.encoders.trained_network import TrainedNetwork
from pretextlab.heads.base import RowExamples, TuningHead
from pretextlab.heads.network import Supervised


class FineTune(Supervised, TuningHead):
    """The method's network under a linear layer, all trained on each budget's labels."""

    kind: Literal["finetune"] = "finetune"

    def check(self, encoder: Encoder) -> None:
        # What a saved model holds is checked when it is opened, also before any training.
        require_one_network(len(networks_within(encoder)), "fine-tuning")

    def network(self, examples: RowExamples) -> TrainedNetwork:
        assert isinstance(examples.start, TrainedNetwork)
        return examples.start
