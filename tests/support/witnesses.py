"""Heads that note the process of each fit, and wait until another process has begun one."""

import os
from pathlib import Path
from typing import ClassVar

import numpy as np
from lab import eventually

from pretextlab.heads.base import EndToEndHead
from pretextlab.heads.ridge import RidgeHead


def meet(folder):
    """Returns only once two processes are in it, so work that is done in turn never ends."""
    Path(folder, str(os.getpid())).touch()
    eventually(lambda: len(list(Path(folder).iterdir())) > 1, 60)


class MeetingRidge(RidgeHead):
    folder: str
    beyond: int = 0
    """Fits of no more labels than this meet nobody."""
    unkeyed: ClassVar = frozenset({"folder"})

    def fit(self, examples):
        if len(examples.labels) > self.beyond:
            meet(self.folder)
        return super().fit(examples)


class FirstLabel(EndToEndHead):
    """Predicts the class of its first labelled row, so that each draw scores differently."""

    folder: str | None = None
    unkeyed: ClassVar = EndToEndHead.unkeyed | {"folder"}

    def fit_and_predict(self, examples):
        if self.folder:
            meet(self.folder)
        return np.eye(examples.n_classes)[[examples.labels[0]] * examples.dataset.count("test")]
