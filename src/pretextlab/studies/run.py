"""The entry point of every study."""

from dataclasses import asdict
from pathlib import Path

from pydantic import JsonValue

from pretextlab.execution.backend import Backend
from pretextlab.execution.imports import importing
from pretextlab.spec.studies import Simulation, Topics


def run_study(
    spec: Simulation | Topics, seed: int, folder: Path, backend: Backend
) -> dict[str, JsonValue]:
    """Run a study, write its figures and table to `folder`, and give its `StudyResult` as JSON."""
    folder.mkdir(parents=True, exist_ok=True)
    if isinstance(spec, Simulation):
        with importing:
            from pretextlab.studies.simulation import run_simulation

        return asdict(run_simulation(spec, seed, folder, backend))
    with importing:
        from pretextlab.studies.topics import run_topics

    return asdict(run_topics(spec, seed, folder, backend))
