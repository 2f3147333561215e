"""`fit` and `suggest` on files, from start to end."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from pretextlab.errors import InputError
from pretextlab.pipeline.fit import wording
from pretextlab.pipeline.fit.checking import Check, check_model
from pretextlab.pipeline.fit.fitting import Fit, fit_model
from pretextlab.pipeline.fit.request import Prepared, Request, prepare
from pretextlab.pipeline.fit.suggestion import Suggestion, suggest_rows
from pretextlab.pipeline.steps.data import read_source
from pretextlab.pipeline.steps.executor import Executor
from pretextlab.pipeline.user_source import with_other_labels
from pretextlab.reporting.tables import markdown_text
from pretextlab.sources.sheets import allowing_no_labels, chosen_rows, write_sheet
from pretextlab.spec.loading import spec_yaml
from pretextlab.store.copies import Copies
from pretextlab.store.outputs import Output
from pretextlab.store.runs import new_run, writing_run
from pretextlab.tracking.recorder import Recorder
from pretextlab.urls import absolute


def run_fit(
    run: Executor, request: Request, recorder: Recorder, check: Sequence[str] = ()
) -> dict[str, Any]:
    """The content of the fit's summary.json. `check` are files of labels to score it on."""
    prepared = prepare(run, request)
    data, spec = prepared.data, prepared.spec
    head, with_sample = new_run(spec.name), None
    if check:
        files = list(map(absolute, check))
        source = with_other_labels(spec.source, files, run.workspace.dataset(data))
        with_sample = run.workspace.dataset(read_source(run, source, request.seed))
    settings = spec.model_dump(mode="json", include={"name", "seed", "source"})
    recorder.tell(
        "start", spec.name, head["id"], settings, {"title": data.title, "digest": data.digest}
    )

    fit = fit_model(run, data, prepared.candidates, request.seed, request.metric)
    checked = check_model(fit, run.workspace.dataset(data), with_sample, request.seed)
    summary = head | _summary(request, prepared, fit, checked)
    with writing_run(Path(head["folder"]), summary) as draft:
        (draft / "spec.yaml").write_text(spec_yaml(spec), encoding="utf-8")
        fit.predictor.save(draft / "model")
    return _logged(recorder, summary)


def run_suggest(
    run: Executor, request: Request, count: int, out: str | Path, *, at_random: bool = False
) -> tuple[Suggestion, list[str]]:
    """Writes the sheet to fill in. Returns its rows, and the reader's warnings."""
    output = Output(out, (".csv", ".parquet"))
    if output.size is not None:
        raise InputError(f"{out} exists, and may hold your labels. Give --out another name.")
    with Copies(run.workspace.store) as copies:
        label = request.source.label
        source = allowing_no_labels(request.source.on_this_machine(copies))
        prepared = prepare(run, replace(request, source=source))
        found = suggest_rows(
            run, prepared.data, prepared.candidates, count, request.seed, at_random=at_random
        )
        rows = chosen_rows(source, found.rows.tolist(), label if isinstance(label, str) else None)
    with output.drafting() as draft:
        write_sheet(rows, draft)
    return found, run.workspace.dataset(prepared.data).info.warnings


def _summary(request: Request, prepared: Prepared, fit: Fit, check: Check | None) -> dict[str, Any]:
    info, labelled, data = fit.predictor.info, fit.labelled, prepared.data
    sizes = np.bincount(labelled.values).tolist() if labelled.classes else None
    from_sheets = bool(getattr(request.source, "labels", None)) and not check
    return {
        "data": {
            "title": info.title,
            "rows": data.train + data.test,
            "labelled": len(labelled.rows) + labelled.copies,
            "classes": sizes and dict(zip(labelled.classes or (), sizes, strict=True)),
            "notes": [*info.notes, *wording.notes_on(labelled)],
            "warnings": list(dict.fromkeys([*info.warnings, *fit.warnings])),
        },
        "conclusion": wording.conclusion(fit.estimate, len(labelled.rows), check),
        "note": wording.CHOSEN_ROWS if from_sheets else None,
        "estimate": asdict(fit.estimate),
        "check": check and asdict(check),
        "methods": list(map(asdict, fit.methods)),
    }


def result_markdown(summary: dict[str, Any]) -> str:
    sentences = [markdown_text(summary[key]) for key in ("conclusion", "note") if summary[key]]
    return "\n\n".join([*sentences, wording.method_table(summary).markdown()])


def _logged(recorder: Recorder, summary: dict[str, Any]) -> dict[str, Any]:
    estimate = summary["estimate"]
    metric = estimate["metric"]
    for one in summary["methods"]:
        numbers = {metric: one["value"], "weight": one["weight"]}
        recorder.tell(
            "log_child", one["name"], {"method": one["name"], "role": one["role"]}, [], numbers
        )
    low, high = estimate["interval"] or (None, None)
    numbers = {metric: estimate["value"], f"{metric}_low": low, f"{metric}_high": high}
    recorder.tell("log_child", "the blend", {"method": "the blend"}, [], numbers)
    columns = ["params.`role`", "metrics.`weight`", f"metrics.`{metric}`"]
    recorder.tell("save_view", [metric], columns, False)
    return recorder.finish(summary, result_markdown(summary), "FINISHED")
