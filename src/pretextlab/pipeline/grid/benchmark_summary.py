"""A benchmark's summary and its folder."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from pydantic_core import to_jsonable_python

from pretextlab.evaluation.standings import SetScore, standings
from pretextlab.execution.imports import importing
from pretextlab.pipeline.steps.workspace import Workspace
from pretextlab.reporting.benchmark_files import write_page, write_tables
from pretextlab.reporting.benchmark_table import conclusion
from pretextlab.reporting.csv_table import write_csv
from pretextlab.spec.benchmark import Benchmark
from pretextlab.spec.experiment import Experiment
from pretextlab.store.runs import writing_run


@dataclass(frozen=True)
class FinishedSet:
    kind: str
    runs: list[tuple[Experiment, dict[str, Any]]] = field(repr=False)
    """Each seed's spec and summary."""
    results: list[SetScore] = field(repr=False)


def write_benchmark(
    workspace: Workspace,
    head: dict[str, Any],
    benchmark: Benchmark,
    ended: dict[str, FinishedSet | str],
) -> dict[str, Any]:
    """`ended` holds each set's results, or why it failed."""
    with importing:
        from pretextlab.reporting.benchmark_figure import gains_figure
        from pretextlab.reporting.figures import save

    done = {name: one for name, one in ended.items() if not isinstance(one, str)}
    results = [result for one in done.values() for result in one.results]
    sets = [_about(name, one) for name, one in done.items()]
    counted = f"{len(done)} of {len(ended)} sets finished"
    seeds = f"{len(benchmark.seeds)} seed{'s' * (len(benchmark.seeds) > 1)}"
    summary: dict[str, Any] = head | {
        "data": {"title": f"{counted}, with {seeds}"},
        "conclusion": " ".join([f"{counted}."] * (len(done) < len(ended)) + conclusion(results)),
        "note": None,
        "notes": [],
        "warnings": [f"{one['name']}: {text}" for one in sets for text in one["warnings"]],
        "failures": [f"{name}: {one}" for name, one in ended.items() if isinstance(one, str)],
        "sets": sets,
        "results": to_jsonable_python(results),
        "standings": to_jsonable_python(standings(results)),
        "curves": [
            {"set": name, "seed": spec.seed} | row
            for name, one in done.items()
            for spec, found in one.runs
            for row in found["curves"]
        ],
        "figures": ["gains.png"] if results else [],
    }
    resolved = benchmark.resolved({name: one.runs[0][0] for name, one in done.items()})
    text = yaml.safe_dump(resolved.model_dump(mode="json"), sort_keys=False, allow_unicode=True)
    with writing_run(Path(head["folder"]), summary) as draft:
        (draft / "benchmark.yaml").write_text(text, encoding="utf-8")
        if results:
            write_csv(draft / "curves.csv", summary["curves"])
            write_tables(draft, results)
            save(gains_figure(results), draft / "gains.png")
        write_page(draft, summary, results, text)
    return summary


def _about(name: str, finished: FinishedSet) -> dict[str, Any]:
    summaries = [summary for _, summary in finished.runs]
    warnings = dict.fromkeys(text for summary in summaries for text in summary["warnings"])
    texts = {"notes": summaries[0]["notes"], "warnings": list(warnings)}
    return {"name": name, "kind": finished.kind, **summaries[0]["data"], **texts}
