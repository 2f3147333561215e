"""Running an experiment from Python, with no server."""

import base64
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pretextlab.pipeline.experiment.run import run_spec
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.workspace import open_workspace
from pretextlab.reporting import tables
from pretextlab.spec.loading import load_spec
from pretextlab.tracking.recorder import recording

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Result:
    """A finished run. In a notebook it shows its conclusion and its curves."""

    summary: dict[str, Any]
    """The content of the run's summary.json."""

    @property
    def curves(self) -> "pd.DataFrame":
        """A row for each method, metric and number of labels."""
        import pandas as pd

        return pd.DataFrame(self.summary["curves"])

    def __repr__(self) -> str:
        return f"<Run {self.summary['id']}: {self.summary['conclusion']}>"

    def _repr_html_(self) -> str:
        summary = self.summary
        sentences = [summary["conclusion"], summary["note"], *summary["warnings"]]
        parts = [f"<p>{escape(sentence)}</p>" for sentence in sentences if sentence]
        for name in summary["figures"]:
            png = base64.b64encode((Path(summary["folder"]) / name).read_bytes()).decode()
            parts.append(f'<img alt="{escape(name)}" src="data:image/png;base64,{png}">')
        for metric in tables.metrics_of(summary)[:1]:
            parts.append(tables.curve_table(summary, metric).html())
        return "\n".join(parts)


def run(
    spec: str | Path | Mapping[str, Any],
    data: "str | Path | pd.DataFrame | None" = None,
    seed: int | None = None,
    overrides: Sequence[str] = (),
    *,
    mlflow: bool = False,
) -> Result:
    """Run an experiment in this process. It shares the store and the runs of the command line.

    `spec` is a built-in name, a YAML file or a dict of its keys. `data` takes the place of the
    spec's `source.path`. `overrides` are KEY=VALUE, as for `--set`.
    """
    given = {}
    if data is not None and not isinstance(data, str | Path):
        from pretextlab.sources.in_memory import stored_source

        given, data = {f"source.{key}": value for key, value in stored_source(data).items()}, None
    settings = load_spec(
        spec if isinstance(spec, Mapping) else str(spec),
        data=None if data is None else str(data),
        seed=seed,
        before=given,
        overrides=[overrides] if isinstance(overrides, str) else overrides,
    )
    with recording() if mlflow else nullcontext() as recorder, open_workspace() as workspace:
        return Result(run_spec(Executor(workspace), settings, recorder))
