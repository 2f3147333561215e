"""The `schedule` command."""

import os
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from pretextlab.cli.run import Cluster, Data, Settings
from pretextlab.cli.terminal import say
from pretextlab.errors import InputError
from pretextlab.urls import absolute


class ScheduledCommand(StrEnum):
    run = "run"
    sweep = "sweep"
    fit = "fit"
    benchmark = "benchmark"
    off = "off"


# The flow, and its parameter for PATH.
_FLOWS = {
    ScheduledCommand.run: ("experiment", "spec"),
    ScheduledCommand.sweep: ("sweep", "file"),
    ScheduledCommand.fit: ("fit", "data"),
    ScheduledCommand.benchmark: ("benchmark", "file"),
}
Column = Annotated[str | None, typer.Option(metavar="COLUMN", help="As for `fit`.")]


def schedule(
    name: Annotated[str, typer.Argument(help="The schedule's name, as `status` lists it.")],
    job: Annotated[
        ScheduledCommand, typer.Argument(help="The command to repeat, or off to remove NAME.")
    ],
    path: Annotated[str | None, typer.Argument(help="That command's spec, file or data.")] = None,
    cron: Annotated[str, typer.Option(help="When: minute hour day month weekday.")] = "0 2 * * *",
    timezone: Annotated[str, typer.Option(help="Such as Europe/Paris.")] = "UTC",
    data: Data = None,
    label: Column = None,
    text: Column = None,
    labels: Annotated[list[str] | None, typer.Option(metavar="FILE", help="As for `fit`.")] = None,
    metric: Annotated[str | None, typer.Option(metavar="NAME", help="As for `fit`.")] = None,
    encoder: Annotated[str | None, typer.Option(metavar="MODEL", help="As for `fit`.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", min=0, help="The seed.")] = None,
    settings: Settings = None,
    cluster: Cluster = None,
) -> None:
    """Repeat a run, sweep, fit or benchmark at set times, while the services are up."""
    from pretextlab.endpoints.record import Record
    from pretextlab.services.session import run_services

    given = {
        "data": data and absolute(data),
        "label": label,
        "text": text,
        "labels": list(map(absolute, labels)) if labels else None,
        "metric": metric,
        "encoder": encoder and _found(encoder),
        "seed": seed,
        "overrides": settings or None,
        "cluster": cluster,
    }
    parameters: dict[str, Any] = {key: one for key, one in given.items() if one is not None}
    if job is not ScheduledCommand.off:
        if path is None:
            raise InputError(f"Say what to {job}: pretextlab schedule {name} {job} PATH.")
        parameters |= checked(job, path, parameters)
    if not (Record.live() or os.environ.get("PREFECT_API_URL")):
        raise InputError("Schedules need the services. Start them with `pretextlab up`.")
    with run_services() as session:
        session.wait()
        from pretextlab.flows import schedules

        if job is ScheduledCommand.off:
            schedules.remove(name)
            say(f"The schedule {name} is removed.")
        else:
            replaced = schedules.put(name, _FLOWS[job][0], parameters, cron, timezone)
            before = f" It replaces the one for {replaced}." if replaced else ""
            say(f"The schedule {name} is on, at {cron} {timezone}.{before}")


def checked(job: ScheduledCommand, path: str, parameters: dict[str, Any]) -> dict[str, Any]:
    """The parameters for PATH, as a worker can find it. A mistake should show now, not at night."""
    from pretextlab.pipeline.fit.request import Request
    from pretextlab.spec.benchmark import BUILTIN_BENCHMARKS, load_benchmark
    from pretextlab.spec.loading import BUILTIN_NAMES, load_spec
    from pretextlab.spec.sweep import BUILTIN_SWEEPS, load_sweep
    from pretextlab.store.copies import Copies
    from pretextlab.store.store import Store

    data, overrides = parameters.get("data"), parameters.get("overrides", [])
    if job is ScheduledCommand.fit:
        if data:
            raise InputError("`fit` takes its data as PATH. Leave out --data.")
        texts = [parameters["text"]] if "text" in parameters else []
        label, labels = parameters.get("label"), parameters.get("labels", [])
        metric = parameters.get("metric")
        source = Request.of_files(path, label, texts, labels, overrides, None, 0, metric).source
        with Copies(Store()) as copies:
            source.on_this_machine(copies).files()
        return {"data": absolute(path)}
    if job is ScheduledCommand.run:
        load_spec(path, data=data, overrides=overrides)
        spec = path if path in BUILTIN_NAMES else absolute(path)
        return {"spec": spec, "only_if_changed": True}
    if job is ScheduledCommand.benchmark:
        load_benchmark(path, data, (), overrides)
        return {"file": path if path in BUILTIN_BENCHMARKS else absolute(path)}
    load_sweep(path, data, overrides)
    return {"file": path if path in BUILTIN_SWEEPS else absolute(path)}


def _found(model: str) -> str:
    return absolute(model) if Path(model).expanduser().exists() else model
