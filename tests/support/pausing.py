"""An objective whose processes wait at a gate in the middle of the second epoch."""

import os
import time
from pathlib import Path

from torch import distributed

from pretextlab.encoders.networks.objectives.vicreg import VicReg


class Pausing(VicReg):
    kind: str = ""
    gate: str
    unkeyed = frozenset({"gate"})

    def after_step(self, net, progress):
        if distributed.is_initialized() and 0.45 < progress < 0.55:
            Path(self.gate, f"rank-{distributed.get_rank()}").write_text(str(os.getpid()))
            while not Path(self.gate, "open").exists():
                time.sleep(0.1)


def paused_ranks(gate):
    """The process id of each rank that waits, in their order."""
    found = [path.read_text() for path in sorted(Path(gate).glob("rank-*"))]
    return [int(text) for text in found if text]
