"""The one writer of runs: it gives each its id, its folder and its record in MLflow."""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import TypeVar

from pydantic import JsonValue

from pretextlab import progress
from pretextlab.parts import code, kept_code
from pretextlab.pipeline.provenance import provenance_now, with_workers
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
        self._code = code.own_code()
        self._provenance = provenance_now([file for own in self._code.values() for file in own])
        if recorder:
            recorder.start(name, self.identity["id"], settings or {}, data)
            # Now, so that a run which fails has them too.
            recorder.log_tags(self._provenance.tags())

    def path_of(self, file: str) -> str:
        """Where a file of the run's folder will be, for the summary's `repeat`."""
        return str(Path(self.identity["folder"], file))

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
        anything was scored, and a copy of the user's code that its YAML files name. It needs
        nothing from the store afterwards. A run with `failures` is FAILED in MLflow.

        Args:
            settings_file: Such as "spec.yaml".
            settings_text: Its content: the settings, with every default written out.
            write_files: Writes any other files, the summary's `figures` among them, into the
                folder that it is given.
            examples: For the report.

        Returns:
            The summary, with its provenance and the run's place in MLflow.
        """
        folder = Path(summary.folder)
        provenance = with_workers(self._provenance, self._run.workspace.backend)
        # No command can import a class of a notebook or of the running script.
        repeat = [] if _names_module(settings_text, "__main__") else summary.repeat
        summary = summary.model_copy(update={"provenance": provenance, "repeat": repeat})

        def publish(workspace: Workspace, run_id: str) -> None:
            with writing_run(folder, summary.as_json()) as draft:
                (draft / settings_file).write_text(settings_text, encoding="utf-8")
                if write_files:
                    write_files(draft)
                self._keep_code(draft)
                if tables := summary.paper_tables():
                    (draft / TABLE).write_text(latex_tables(tables), encoding="utf-8")
                write_report(draft, summary, settings_text, examples)

        # The executor tells steps apart by their arguments.
        self._run.here(publish, summary.id)
        if not self._recorder:
            return summary
        with progress.working_on("Logging to MLflow"):
            if provenance != self._provenance:
                self._recorder.log_tags(provenance.tags())
            description, failed = summary.overview().markdown(), bool(summary.failures)
            logged = self._recorder.close(folder, description, failed=failed)
        return summary.model_copy(
            update={"mlflow_run_id": logged.run_id, "mlflow_view": logged.view}
        )

    def _keep_code(self, draft: Path) -> None:
        """Keep the user's modules that the run's settings name, as they were when it started."""
        settings = "\n".join(path.read_text(encoding="utf-8") for path in draft.glob("*.yaml"))
        named = (files for top, files in self._code.items() if _names_module(settings, top))
        kept_code.keep(chain.from_iterable(named), draft)


def _names_module(settings: str, top: str) -> bool:
    """Whether the YAML holds a `module:Class` of this top-level module."""
    return bool(re.search(rf"(?<![\w.]){re.escape(top)}(\.\w+)*:\w", settings))
