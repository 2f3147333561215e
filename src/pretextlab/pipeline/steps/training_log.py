"""What a training reports, kept among the facts of its store entry.

A run that finds the entry can then log the same curves as the run that made it.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from pretextlab import progress
from pretextlab.store.manifest import StoredFacts

LOSSES = "@losses"
"""The key of a list with each epoch's losses, by name."""


@contextmanager
def training_log() -> Iterator[StoredFacts]:
    """Yield facts that hold, after the block, the losses and the hardware of a training in it."""
    facts: StoredFacts = {}
    # By epoch, since a training that resumes reports its earlier epochs again.
    epochs: dict[int, dict[str, float]] = {}

    def note(event: progress.Event) -> None:
        if isinstance(event, progress.Losses):
            epochs[event.step] = {name: float(value) for name, value in event.values.items()}
        elif isinstance(event, progress.Facts):
            facts.update(event.values)

    with progress.listening(note):
        yield facts
    if epochs:
        facts[LOSSES] = [epochs.get(epoch, {}) for epoch in range(1, max(epochs) + 1)]
