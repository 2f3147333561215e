"""Running an experiment from Python, with no server."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict, cast

from pretextlab.api.messages import naming_arguments
from pretextlab.pipeline.experiment.run import run_spec
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.workspace import open_workspace
from pretextlab.reporting.page import notebook_html
from pretextlab.reporting.summary import Summary
from pretextlab.spec.loading import load_spec
from pretextlab.tracking.recorder import recording

if TYPE_CHECKING:
    import pandas as pd

Rows = list[dict[str, Any]]


class RunSummary(TypedDict):
    """The keys of a run's summary.json, for editors and type checkers. It is a plain dict.

    docs/reference/formats.md describes each key. Those that are not required are absent from a
    study, from a run without labels, or from a run that was not logged to MLflow.
    """

    format: int
    kind: str
    name: str
    id: str
    started: str
    folder: str
    mlflow_run_id: str | None
    mlflow_view: NotRequired[str]
    fingerprint: str
    repeat: list[str]
    answer: str
    conclusion: str
    note: str | None
    notes: list[str]
    warnings: list[str]
    figures: list[str]
    provenance: dict[str, Any]
    data: dict[str, Any]
    curves: Rows
    diagnostics: Rows
    pretexts: NotRequired[Rows]
    metric: NotRequired[str]
    n_labels: NotRequired[int]
    constant: NotRequired[dict[str, float]]
    gains: NotRequired[Rows]
    differences: NotRequired[Rows]
    efficiency: NotRequired[Rows]
    classes: NotRequired[Rows]
    pairings: NotRequired[Rows]
    label_comparison: NotRequired[Rows]
    best: NotRequired[dict[str, Any]]
    best_epochs: NotRequired[dict[str, dict[str, Any]]]
    claims: NotRequired[Rows]
    findings: NotRequired[dict[str, float]]


class RunResult:
    """A finished run, as `pretextlab.run` returns it.

    In a notebook it shows its answer, its table and its figures.

    Attributes:
        summary: The content of the run's summary.json, as a dict. `answer` is the result in two
            sentences, `folder` holds the report and the model, and `id` names the run to
            `pretextlab.load`.
        curves: The learning curves, as a DataFrame with a row for each method, metric and number
            of labels. `features` is the method's name, and `mean` its score over the draws of
            labels. The other columns are `role`, `uses_labels`, `metric`, `n_labels`, `stderr`,
            `draws`, `per_class`, and the 95% interval from `low` to `high`.

    Example:
        >>> import pretextlab
        >>> result = pretextlab.run({
        ...     "source": {"kind": "bundled", "name": "wine"},
        ...     "views": {"kind": "columns"},
        ...     "evaluation": {"budgets": [10, 50], "draws": 2},
        ... })
        >>> result.summary["metric"], result.summary["data"]["classes"]
        ('accuracy', 3)
        >>> accuracy = result.curves.query("metric == 'accuracy'")
        >>> accuracy.pivot(index="features", columns="n_labels", values="mean").shape
        (2, 2)
    """

    def __init__(self, summary: Summary) -> None:
        self._summary = summary

    @cached_property
    def summary(self) -> RunSummary:
        """The content of the run's summary.json."""
        return cast(RunSummary, self._summary.as_json())

    @property
    def curves(self) -> "pd.DataFrame":
        """A row for each method, metric and number of labels."""
        import pandas as pd

        return pd.DataFrame(self.summary["curves"])

    def __repr__(self) -> str:
        return f"<Run {self._summary.id}: {self._summary.answer}>"

    def _repr_html_(self) -> str:
        return notebook_html(self._summary)


@naming_arguments(label="`source.label`", text="`source.text`")
def run(
    spec: str | Path | Mapping[str, object],
    data: "str | Path | pd.DataFrame | None" = None,
    seed: int | None = None,
    overrides: Sequence[str] = (),
    *,
    mlflow: bool = False,
    cluster: str | None = None,
) -> RunResult:
    """Run an experiment in this process: learn each method's features, and score them by labels.

    It starts no server. It shares the store and the run folders with the command line, so a step
    that has run before is not computed again, and `pretextlab runs` lists the result.

    Args:
        spec: A built-in name such as "digits", the path of a YAML file, or a dict of the same
            keys. docs/reference/spec.md lists them.
        data: A path, a URL or a DataFrame of shape (rows, columns), in place of the spec's
            `source.path`. A row whose label is missing is unlabelled.
        seed: In place of the spec's. It decides every draw.
        overrides: Changes to the spec as "KEY=VALUE", such as "evaluation.draws=5".
        mlflow: Whether to log the run to MLflow as well.
        cluster: The address of a Dask scheduler, or "slurm", whose workers then do the steps.

    Returns:
        The result, with the run's `summary` and its `curves`.

    Raises:
        InputError: The spec or the data is wrong. The message says where, and what to do.

    Example:
        >>> import pretextlab
        >>> from sklearn.datasets import load_wine
        >>> wines = load_wine(as_frame=True).frame
        >>> spec = {"source": {"label": "target"}, "views": {"kind": "columns"}}
        >>> result = pretextlab.run(spec, wines, overrides=["evaluation.budgets=[10]"])
        >>> sorted(set(result.curves["features"]))
        ['psi', 'raw']
        >>> result.summary["answer"]  # doctest: +ELLIPSIS
        'With 10 labels, psi (learned without labels) ... the strongest baseline (raw)...'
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
    with recording() if mlflow else nullcontext() as recorder, open_workspace(cluster) as workspace:
        return RunResult(run_spec(Executor(workspace), settings, recorder))
