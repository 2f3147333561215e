"""What `advise` and `init` do, from a source to a spec."""

from itertools import count
from pathlib import Path

from pretextlab.encoders.pretrained.files import find_frozen_model
from pretextlab.errors import InputError
from pretextlab.evaluation.metrics import Metric
from pretextlab.execution.imports import importing
from pretextlab.pipeline.advice.candidates import PilotMethods, pilot_methods
from pretextlab.pipeline.advice.reading import is_large_table, main_metric, read_own, survey_own
from pretextlab.pipeline.advice.spec_text import spec_text
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.workspace import open_workspace
from pretextlab.pipeline.user_source import OwnSource, name_of, source_arguments
from pretextlab.progress import working_on
from pretextlab.reporting.advice import AdviceSummary
from pretextlab.sources.dataset import DatasetInfo
from pretextlab.store.outputs import Output
from pretextlab.urls import absolute, is_url

SPEC_FILE = "spec.yaml"
CHOSEN_ON_THESE_LABELS = (
    "psi was chosen by `advise` on the labels that this run cross-validates, so its scores are "
    "somewhat optimistic."
)


def starter_spec(source: OwnSource, seed: int, encoder: str | None = None) -> tuple[str, list[str]]:
    """Return a spec with the usual methods for this sort of data, and the reader's warnings."""
    if is_large_table(source):
        source, survey, metric = survey_own(source)
        info, rows = survey.info, survey.rows
    else:
        with open_workspace() as workspace:
            source, data = read_own(Executor(workspace), source, seed)
            dataset = workspace.dataset(data)
            info, metric, rows = dataset.info, main_metric(dataset), data.train
    methods = _methods(info, metric, rows, encoder)
    remarks = ["Run this with `pretextlab run FILE`. What was read:", *info.notes, *info.warnings]
    return spec_text(source, methods.baselines, methods.usual(), seed, remarks), info.warnings


def run_advice(
    source: OwnSource,
    folder: Path,
    *,
    out: str | None = None,
    max_labels: int | None,
    budget: int | None,
    encoder: str | None,
    seed: int,
) -> AdviceSummary:
    """Run a pilot on `source`, and write the winner's spec and a run's folder.

    The spec is saved as `save_spec` does with `folder` and `out`. The other arguments are those of
    `pretextlab.advise`.
    """
    # Late, since `init` needs none of the pilot's numerics.
    with importing:
        from pretextlab.pipeline.advice.ranking import rank
        from pretextlab.pipeline.advice.summary import conclusion, summarise_advice
        from pretextlab.pipeline.writer import RunWriter

    with open_workspace() as workspace:
        run = Executor(workspace)
        # A name of its own, so that the data's name still finds its latest run with a model.
        writer = RunWriter(run, f"{name_of(source)}-advice")
        repeat = ["advise", *source_arguments(source, encoder, seed)]
        for flag, number in (("--budget", budget), ("--max-labels", max_labels)):
            repeat += [] if number is None else [flag, str(number)]
        source, data = read_own(run, source, seed)
        dataset = workspace.dataset(data)
        methods = _methods(dataset.info, main_metric(dataset), data.train, encoder)
        if encoder:  # A wrong name is refused before any other encoder is fitted.
            find_frozen_model(encoder)
        with working_on("Trying pretexts"):
            ranking = rank(run, data, methods, max_labels=max_labels, budget=budget, seed=seed)
        remarks = [f"From `pretextlab advise`. {conclusion(ranking)}"]
        winner, note = ranking.ranked[0].candidate, None if data.test else CHOSEN_ON_THESE_LABELS
        text = spec_text(source, methods.baselines, [winner], seed, remarks, note)
        saved = save_spec(text, source, folder, out)
        summary = summarise_advice(writer.identity, ranking, data, dataset.info, saved)
        return writer.finish(summary.model_copy(update={"repeat": repeat}), SPEC_FILE, text)


def _methods(info: DatasetInfo, metric: Metric, rows: int, encoder: str | None) -> PilotMethods:
    if encoder and info.modality not in ("text", "mixed", "image"):
        raise InputError(
            f"{info.title} was read neither as text nor as images. Leave out --encoder, or name "
            "the text column with --text."
        )
    return pilot_methods(info, metric, rows=rows, encoder=encoder)


def save_spec(text: str, source: OwnSource, folder: Path, out: str | Path | None) -> str:
    """Write the spec to `out`, or else to NAME-advised.yaml in `folder`, and return its place.

    If that file holds something else, which may be the user's edits, the name gets a number.
    """
    content = text.encode()
    numbers = ("" if number == 1 else f"-{number}" for number in count(1))
    paths = (folder / f"{name_of(source)}-advised{number}.yaml" for number in numbers)
    free = (path for path in paths if not path.exists() or path.read_bytes() == content)
    place = absolute(out or next(free))
    try:
        if not is_url(place):
            Path(place).parent.mkdir(parents=True, exist_ok=True)
        with Output(place).drafting() as draft:
            draft.write_bytes(content)
    except OSError as error:
        raise InputError(f"{place} cannot be written: {error.strerror}. Change --out.") from None
    return place
