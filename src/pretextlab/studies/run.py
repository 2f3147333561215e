"""The entry point of every study."""

from pathlib import Path
from typing import Any

from pretextlab.execution.backend import Backend
from pretextlab.execution.imports import importing
from pretextlab.spec.studies import Simulation, Topics


def run_study(
    spec: Simulation | Topics, seed: int, folder: Path, backend: Backend
) -> dict[str, Any]:
    """Run the repeats, and write figures and tables to `folder`.

    The result is ready for JSON: `data`, `curves`, `diagnostics`, `figures` (file names),
    `conclusion` and `findings`.
    """
    folder.mkdir(parents=True, exist_ok=True)
    if isinstance(spec, Simulation):
        with importing:
            from pretextlab.studies.simulation import run_simulation

        return run_simulation(spec, seed, folder, backend)
    with importing:
        from pretextlab.studies.topics import run_topics

    return run_topics(spec, seed, folder, backend)
