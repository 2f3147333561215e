"""The `schedule` command."""

import getpass
import os
import sys
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from pretextlab.cli.run import Cluster, Data, Settings
from pretextlab.cli.terminal import say
from pretextlab.errors import InputError
from pretextlab.urls import absolute, is_url


class ScheduledCommand(StrEnum):
    run = "run"
    sweep = "sweep"
    fit = "fit"
    benchmark = "benchmark"
    off = "off"


@dataclass(frozen=True)
class FlowParameters:
    """What a scheduled flow is called with. Its paths are absolute, for the worker's sake."""

    spec: str | None = None
    file: str | None = None
    data: str | None = None
    label: str | None = None
    text: str | None = None
    labels: list[str] | None = None
    classes: str | None = None
    metric: str | None = None
    encoder: str | None = None
    seed: int | None = None
    overrides: list[str] | None = None
    cluster: str | None = None
    only_if_changed: bool | None = None


Column = Annotated[str | None, typer.Option(metavar="COLUMN", help="As for `fit`.")]

Notify = Annotated[
    list[str] | None,
    typer.Option(
        metavar="URL",
        help="An Apprise URL, told of each failure; or - to read one from standard input. "
        "Repeatable.",
    ),
]


class CommandWithSecret(TyperCommand):
    """A command with --notify. A URL in another place would be quoted in an error, or recorded."""

    allow_extra_args = True

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        astray = [word for before, word in pairwise(["", *args]) if before != "--notify"]
        if urls := list(filter(is_url, astray)):
            from pretextlab.services.recipients import can_notify

            if any(map(can_notify, urls)):
                raise InputError(
                    "A URL to notify, which is not shown since it is a secret, stands in the place "
                    "of another argument. Put --notify before each URL."
                )
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> object:
        if ctx.args:
            raise InputError(
                "The command has more arguments than it takes, which are not shown since they may "
                "be secret. Put --notify before each URL, and quote what has spaces, like --cron."
            )
        return super().invoke(ctx)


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
    classes: Annotated[str | None, typer.Option(metavar="FILE", help="As for `fit`.")] = None,
    metric: Annotated[str | None, typer.Option(metavar="NAME", help="As for `fit`.")] = None,
    encoder: Annotated[str | None, typer.Option(metavar="MODEL", help="As for `fit`.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", min=0, help="The seed.")] = None,
    settings: Settings = None,
    cluster: Cluster = None,
    notify: Notify = None,
) -> None:
    """Repeat a run, sweep, fit or benchmark at set times, while the services are up."""
    from pretextlab.endpoints.started_services import StartedServices
    from pretextlab.services.session import run_services

    urls = notify_urls(notify)
    given = FlowParameters(
        data=data and absolute(data),
        label=label,
        text=text,
        labels=list(map(absolute, labels)) if labels else None,
        classes=classes and absolute(classes),
        metric=metric,
        encoder=encoder and _found_model(encoder),
        seed=seed,
        overrides=settings or None,
        cluster=cluster,
    )
    if job is not ScheduledCommand.off:
        if path is None:
            raise InputError(f"Say what to {job}: pretextlab schedule {name} {job} PATH.")
        given = _with_path(job, path, given)
    if not (StartedServices.live() or os.environ.get("PREFECT_API_URL")):
        raise InputError("Schedules need the services. Start them with `pretextlab up`.")
    with run_services() as session:
        session.wait()
        from pretextlab.flows import schedules

        if job is ScheduledCommand.off:
            schedules.remove(name)
            say(f"The schedule {name} is removed.")
        else:
            flow = "experiment" if job is ScheduledCommand.run else job.value
            parameters = {key: value for key, value in asdict(given).items() if value is not None}
            replaced = schedules.put(name, flow, parameters, cron, timezone, urls)
            before = f" It replaces the one for {replaced.subject}." if replaced.subject else ""
            say(f"The schedule {name} is on, at {cron} {timezone}.{before}")
            say_who_is_told(urls, replaced.lost_urls)


def notify_urls(given: list[str] | None) -> list[str]:
    """The URLs of --notify, checked, and each once."""
    if not given:
        return []
    from pretextlab.services.recipients import check_urls

    urls = [(_read_secret() if url == "-" else url).strip() for url in given]
    check_urls(urls)
    return list(dict.fromkeys(urls))


def say_who_is_told(urls: list[str], lost_urls: bool) -> None:
    """Call it within `run_services`."""
    from pretextlab.flows.notifier_duty import is_watched

    if lost_urls:
        say("Its failures are no longer told to anyone. To keep that, repeat it with --notify.")
    elif urls and is_watched():
        say(f"Each failure is told to {'the URL' if len(urls) == 1 else f'{len(urls)} URLs'}.")
    elif urls:
        say(
            "Warning: no notifier watches this Prefect server, and failures are told only once "
            "one does. Start the services anew with `pretextlab down` and `pretextlab up`, or "
            "keep `python -m pretextlab.flows.notifier` running."
        )


def _read_secret() -> str:
    return getpass.getpass("URL to notify: ") if sys.stdin.isatty() else sys.stdin.readline()


def found_spec(spec: str, data: str | None = None, overrides: list[str] | None = None) -> str:
    """Check that the spec loads, and return its built-in name or its absolute path."""
    from pretextlab.spec.loading import BUILTIN_NAMES, load_spec

    load_spec(spec, data=data, overrides=overrides or ())
    return spec if spec in BUILTIN_NAMES else absolute(spec)


def _with_path(job: ScheduledCommand, path: str, given: FlowParameters) -> FlowParameters:
    """Add PATH to the parameters, after checking it: a mistake should show now, not at night."""
    from pretextlab.spec.benchmark import BUILTIN_BENCHMARKS, load_benchmark
    from pretextlab.spec.sweep import BUILTIN_SWEEPS, load_sweep

    if job is ScheduledCommand.fit:
        _check_fit(path, given)
        return replace(given, data=absolute(path))
    if job is ScheduledCommand.run:
        spec = found_spec(path, given.data, given.overrides)
        return replace(given, spec=spec, only_if_changed=True)
    if job is ScheduledCommand.benchmark:
        load_benchmark(path, given.data, (), given.overrides or ())
        return replace(given, file=path if path in BUILTIN_BENCHMARKS else absolute(path))
    load_sweep(path, given.data, given.overrides)
    return replace(given, file=path if path in BUILTIN_SWEEPS else absolute(path))


def _check_fit(path: str, given: FlowParameters) -> None:
    from pretextlab.pipeline.fit.request import Request
    from pretextlab.store.copies import Copies
    from pretextlab.store.store import Store

    if given.data:
        raise InputError("`fit` takes its data as PATH. Leave out --data.")
    texts = [] if given.text is None else [given.text]
    labels, overrides = given.labels or [], given.overrides or []
    request = Request.of_files(
        path, given.label, texts, labels, overrides, None, 0, given.metric, given.classes
    )
    with Copies(Store()) as copies:
        request.source.on_this_machine(copies).files()


def _found_model(model: str) -> str:
    """A local model's absolute path, or else the name of one on the hub."""
    return absolute(model) if Path(model).expanduser().exists() else model
