"""The one writer of runs: it gives each its id, its folder and its record in MLflow."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from pydantic import JsonValue

from pretextlab import progress
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.reporting.latex import latex_tables
from pretextlab.reporting.page import ViewExamples, write_report
from pretextlab.reporting.summary import Summary
from pretextlab.store.runs import TABLE, new_run, writing_run
from pretextlab.tracking.recorder import DataId, Recorder

AnySummary = TypeVar("AnySummary", bound=Summary)


class RunWriter:
    """Make one when a run starts, and call `finish` when its results are there.

    Args:
        name: Starts the run's id, and names its MLflow experiment.
        recorder: Without one, nothing is logged to MLflow.
        settings: The parameters of the run in MLflow.
        data: Its data set in MLflow.

    Attributes:
        identity: The first arguments of the run's summary: `Summary(**writer.identity, ...)`.
    """

    def __init__(
        self,
        run: Executor,
        name: str,
        recorder: Recorder | None = None,
        settings: Mapping[str, JsonValue] | None = None,
        data: DataId | None = None,
    ) -> None:
        self.identity = new_run(name)
        self._run, self._recorder = run, recorder
        if recorder:
            recorder.start(name, self.identity["id"], settings or {}, data)

    def finish(
        self,
        summary: AnySummary,
        settings_file: str,
        settings_text: str,
        write_files: Callable[[Path], None] | None = None,
        examples: Sequence[ViewExamples] = (),
    ) -> AnySummary:
        """Write the run's folder, whole or not at all, and then close its record in MLflow.

        The folder always has summary.json, report.html and `settings_file`, and table.tex if
        anything was scored. It needs nothing from the store afterwards. A run with `failures` is
        FAILED in MLflow.

        Args:
            settings_file: Such as "spec.yaml".
            settings_text: Its content: the settings, with every default written out.
            write_files: Writes any other files, the summary's `figures` among them, into the
                folder that it is given.
            examples: For the report.

        Returns:
            The summary, with the run's place in MLflow.
        """
        folder = Path(summary.folder)

        def publish(workspace: Workspace, run_id: str) -> None:
            with writing_run(folder, summary.as_json()) as draft:
                (draft / settings_file).write_text(settings_text, encoding="utf-8")
                if write_files:
                    write_files(draft)
                if tables := summary.paper_tables():
                    (draft / TABLE).write_text(latex_tables(tables), encoding="utf-8")
                write_report(draft, summary, settings_text, examples)

        # The executor tells steps apart by their arguments.
        self._run.here(publish, summary.id)
        if not self._recorder:
            return summary
        with progress.working_on("Logging to MLflow"):
            description, failed = summary.overview().markdown(), bool(summary.failures)
            logged = self._recorder.close(folder, description, failed=failed)
        return summary.model_copy(
            update={"mlflow_run_id": logged.run_id, "mlflow_view": logged.view}
        )
