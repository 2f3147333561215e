"""`fit` and `suggest` on files, from start to end."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from pretextlab.errors import InputError
from pretextlab.evaluation.expected_score import Check
from pretextlab.evaluation.labels import Labels
from pretextlab.model.conformal import LEVEL, fewest_labels
from pretextlab.model.predictor_files import save_predictor
from pretextlab.pipeline.fit.checking import check_model
from pretextlab.pipeline.fit.fitting import Fit, fit_model
from pretextlab.pipeline.fit.request import Request, prepare
from pretextlab.pipeline.fit.suggestion import Suggestion, suggest_rows
from pretextlab.pipeline.fit.suspect_list import suspect_sheet, write_suspects
from pretextlab.pipeline.fit.trials import MAX_CROSS_VALIDATED
from pretextlab.pipeline.steps.data import look_at, read_for_fit
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.steps.part_facts import log_parts
from pretextlab.pipeline.steps.results import Data
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.pipeline.user_source import OwnSource, with_other_labels
from pretextlab.pipeline.writer import RunWriter
from pretextlab.reporting.fit import FitData, FitSummary, fit_answer
from pretextlab.reporting.suspects import ListedSuspect
from pretextlab.sources.class_names import spelt_as_labels
from pretextlab.sources.dataset import LABEL, DatasetInfo
from pretextlab.sources.sheets import (
    PREVIEW_SIDES,
    SUFFIXES,
    Sheet,
    allowing_no_labels,
    chosen_rows,
    write_sheet,
)
from pretextlab.sources.sheets.label_studio import config_beside
from pretextlab.sources.tables.names import listing
from pretextlab.sources.tables.source import Arrays
from pretextlab.spec.loading import spec_yaml
from pretextlab.store.copies import Copies
from pretextlab.store.outputs import Output
from pretextlab.store.runs import SUSPECTS
from pretextlab.tracking.recorder import Recorder
from pretextlab.urls import absolute

CHOSEN_ROWS = (
    "A score that is estimated from chosen rows is biased: typical rows are easier than most, and "
    "uncertain ones harder. For a fair one, also label the rows of `pretextlab suggest --random`, "
    "and give them to `pretextlab fit --check`."
)


def run_fit(
    run: Executor, request: Request, recorder: Recorder, check: Sequence[str] = ()
) -> FitSummary:
    """Fit a model and write its folder. `check` are files of further labels to score it on."""
    prepared = prepare(run, request)
    data, spec, seed = prepared.data, prepared.spec, request.seed
    with_sample = None
    if check:
        files = list(map(absolute, check))
        source = look_at(run.workspace, data, partial(with_other_labels, spec.source, files))
        with_sample = read_for_fit(run, source, seed)
    settings = spec.model_dump(mode="json", include={"name", "seed", "source"})
    writer = RunWriter(run, spec.name, recorder, settings, data)

    fit = fit_model(run, data, prepared.candidates, seed, request.metric)

    def check_fit(workspace: Workspace, run_id: str) -> Check | None:
        further = workspace.dataset(with_sample) if with_sample else None
        return check_model(fit, workspace.dataset(data), further, seed)

    # The executor tells steps apart by their arguments.
    checked = run(check_fit, writer.identity["id"]) if data.test or with_sample else None
    info, labels, conformal = fit.predictor.info, fit.labels, fit.predictor.conformal
    answer = fit_answer(fit.estimate, len(labels.train), checked)
    from_sheets = bool(getattr(request.source, "labels", None)) and not checked
    checks = [word for file in check for word in ("--check", absolute(file))]
    sheet, unlisted = _listed_suspects(run.workspace, request.source, data, fit)
    summary = FitSummary(
        **writer.identity,
        repeat=["fit", *request.arguments(spec, writer.identity["folder"]), *checks],
        answer=answer,
        conclusion=answer,
        note=CHOSEN_ROWS if from_sheets else None,
        data=FitData(
            title=info.title,
            rows=data.train + data.test,
            labelled=len(labels.train) + labels.copies,
            classes=_class_sizes(labels),
            notes=[*info.notes, *_notes_on(labels)],
            warnings=list(dict.fromkeys([*info.warnings, *fit.warnings, *unlisted])),
        ),
        estimate=fit.estimate,
        check=checked,
        methods=fit.methods,
        reliability=fit.predictor.reliability,
        interval_width=conformal.typical_width if conformal else None,
        suspects=[ListedSuspect(**asdict(one)) for one in fit.suspects],
        suspects_file=f"{SUSPECTS}.csv" if sheet else None,
    )
    _log_methods(recorder, summary, fit)

    def write_files(folder: Path) -> None:
        save_predictor(fit.predictor, folder / "model")
        if sheet:
            write_suspects(sheet, folder)

    return writer.finish(summary, "spec.yaml", spec_yaml(spec), write_files)


def _listed_suspects(
    workspace: Workspace, source: OwnSource, data: Data, fit: Fit
) -> tuple[Sheet | None, list[str]]:
    """Their sheet if there are any, or a warning: data that has gone must not cost the model."""
    if not fit.suspects or isinstance(source, Arrays):
        return None, []
    try:
        return suspect_sheet(workspace, source, data, fit), []
    except (InputError, OSError):  # The cause may quote a cell, and a warning goes to MLflow.
        return None, [f"{SUSPECTS}.csv was not written, since the data changed during the fit."]


def run_suggest(
    run: Executor, request: Request, count: int, out: str | Path, *, at_random: bool = False
) -> tuple[Suggestion, list[str]]:
    """Write the file of rows to label. Returns those rows, and the warnings about the data."""
    output = Output(out, SUFFIXES)
    config = config_beside(out)
    if output.size is not None:
        raise InputError(f"{out} exists, and may hold your labels. Give --out another name.")
    if output.suffix == ".json" and Output(config).size is not None:
        raise InputError(
            f"{config} exists, and the config would go there. Give --out another name."
        )
    with Copies(run.workspace.store) as copies:
        label = request.source.label if isinstance(request.source.label, str) else None
        source = allowing_no_labels(request.source.on_this_machine(copies))
        prepared = prepare(run, replace(request, source=source))
        info = run.workspace.dataset(prepared.data).info
        found = suggest_rows(
            run, prepared.data, prepared.candidates, count, request.seed, at_random=at_random
        )
        # Before the first label, only the settings tell.
        if request.source.task in ("tags", "numbers"):
            found = replace(found, task=request.source.task)
        elif not found.classes and LABEL not in info.label_names:
            found = replace(found, task="classes")
        if output.suffix == ".jsonl" and (info.modality == "image" or found.task == "numbers"):
            raise InputError(
                "doccano's lines are for classes and tags of texts and tables. For images or "
                "numbers, give --out an .xlsx file, or a .json file for Label Studio."
            )
        if request.classes:
            named = spelt_as_labels(request.classes, list(found.classes), info.title)
            found = replace(found, classes=list(named))
        side = PREVIEW_SIDES.get(output.suffix, 0)
        sheet = chosen_rows(source, found.rows.tolist(), label, preview_side=side)
    with output.drafting() as draft:
        write_sheet(_described(sheet, found, info), draft)
    return found, info.warnings


def _described(sheet: Sheet, found: Suggestion, info: DatasetInfo) -> Sheet:
    inputs = {column.name: column.kind for column in info.schema}
    sheet = replace(sheet, task=found.task, classes=found.classes, inputs=inputs)
    if not found.predictions:
        return sheet
    guessed = found.predictions()
    confidences = None if found.task == "numbers" else guessed["confidence"].to_pylist()
    return sheet.with_guesses(guessed["prediction"], confidences)


def _class_sizes(labels: Labels) -> dict[str, int] | None:
    if (sizes := labels.class_sizes) is None:
        return None
    return dict(zip(labels.classes or (), sizes.tolist(), strict=True))


def _notes_on(labels: Labels) -> list[str]:
    notes = []
    if labels.copies:
        notes.append(f"{labels.copies:,} labelled rows repeat another, and count once with it.")
    if alone := [name for name, size in (_class_sizes(labels) or {}).items() if size == 1]:
        how = "count as missed in the estimate" if labels.task == "tags" else "cannot be scored"
        notes.append(
            f"{labels.task.capitalize()} with one label are predicted, but {how}: {listing(alone)}."
        )
    if labels.task == "numbers" and len(labels.train) < fewest_labels(LEVEL):
        notes.append(f"Predictions get their `low` and `high` from {fewest_labels(LEVEL)} labels.")
    if len(labels.train) > MAX_CROSS_VALIDATED:
        notes.append(
            f"The methods were weighed and scored on {MAX_CROSS_VALIDATED:,} of the labels, "
            "so the estimate is on the low side. The model is fitted on all."
        )
    return notes


def _log_methods(recorder: Recorder, summary: FitSummary, fit: Fit) -> None:
    """Log a child run for each method, and one for their blend."""
    estimate, metric = summary.estimate, summary.estimate.metric
    encoders = dict(zip((one.name for one in fit.predictor.members), fit.encoders, strict=True))
    for one in summary.methods:
        numbers = log_parts(recorder, one.name, encoders[one.name]) if one.name in encoders else {}
        numbers |= {metric: one.value, "weight": one.weight}
        recorder.log_child(one.name, {"method": one.name, "role": one.role}, numbers=numbers)
    low, high = estimate.interval or (None, None)
    numbers = {metric: estimate.value, f"{metric}_low": low, f"{metric}_high": high}
    recorder.log_child("the blend", {"method": "the blend"}, numbers=numbers)
    recorder.save_view([metric], parameters_shown=["role"], metrics_shown=["weight", metric])
