"""The commands `up`, `down`, `status` and `env`."""

import json
import shlex
import shutil
import sysconfig
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pretextlab.cli.schedule import Notify, found_spec, notify_urls, say_who_is_told
from pretextlab.cli.terminal import plain, say
from pretextlab.errors import InputError

if TYPE_CHECKING:
    from pretextlab.services.control import ServiceStatus
    from pretextlab.services.schedules import LastResult, Schedule

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
_LONGEST_CAUSE = 300


def _port(service: str, default: str | bool = True) -> object:
    text = f"Port for {service}. If it is taken, or 0, a free one is used."
    return typer.Option(min=0, max=65535, help=text, show_default=default)


def up(
    prefect_port: Annotated[int | None, _port("Prefect", default="4200")] = None,
    mlflow_port: Annotated[int, _port("MLflow")] = 5000,
    dask_port: Annotated[int, _port("the Dask scheduler")] = 8786,
    nightly: Annotated[
        str | None,
        typer.Option(metavar="SPEC", help="Run this spec each night if it changed; or `off`."),
    ] = None,
    notify: Notify = None,
    as_json: AsJson = False,
) -> None:
    """Start Prefect, a worker, Dask and MLflow on loopback, and register the deployments."""
    from pretextlab.endpoints.started_services import StartedServices
    from pretextlab.services import control

    spec = found_spec(nightly) if nightly and nightly != "off" else None
    if notify and not spec:
        raise InputError("--notify tells of a schedule's failures. Give --nightly SPEC with it.")
    urls = notify_urls(notify)
    if not StartedServices.live():
        typer.echo("Starting Prefect, MLflow and Dask ...", err=True)
    started = control.start(prefect_port, mlflow_port, dask_port)
    if nightly:
        _schedule_nightly(spec, urls)
    _show("The services are up." if started else "The services were up already.", as_json)


def down(as_json: AsJson = False) -> None:
    """Stop what `up` started, including deployment runs in progress. History is kept."""
    from pretextlab.services import control

    _show("The services have stopped." if control.stop() else "Nothing was running.", as_json)


def status(as_json: AsJson = False) -> None:
    """Tell which services are running and where, which schedules are on, and their last results."""
    from pretextlab.endpoints.started_services import StartedServices

    down_text = "The services are down. Start them with `pretextlab up`."
    _show("The services are up." if StartedServices.live() else down_text, as_json)


def env() -> None:
    """Print the services' addresses and credentials, for `eval "$(pretextlab env)"`."""
    from pretextlab.endpoints import credentials
    from pretextlab.services import control

    typer.echo("\n".join(credentials.export_lines(control.shell_variables())))


def _schedule_nightly(spec: str | None, urls: list[str]) -> None:
    from pretextlab.services.session import run_services

    with run_services():
        from pretextlab.flows.schedules import set_nightly

        replaced = set_nightly(spec, urls)
        say(f"The nightly schedule is {f'on, for {spec}' if spec else 'off'}.")
        if spec and (before := replaced.subject) not in (None, spec):
            say(f"It replaces the one for {before}. To keep several, use `pretextlab schedule`.")
        if spec:
            say_who_is_told(urls, replaced.lost_urls)


def _show(headline: str, as_json: bool) -> None:
    from pretextlab.services import control

    state = control.describe()
    if as_json:
        typer.echo(json.dumps(asdict(state), indent=2))
        return
    typer.echo(headline)
    if not state.running:
        if state.schedules:
            _show_schedules(state.schedules, "Schedules on the server in PREFECT_API_URL:")
        return
    for title, name, address in (
        ("Prefect", "prefect", state.prefect_ui_url),
        ("MLflow", "mlflow", state.mlflow_url),
        ("Dask", "dask", state.dask_address),
        ("Worker", "worker", "work pool pretextlab"),
    ):
        typer.echo(f"  {title:<8} {address:<24} {_condition(state.services.get(name))}")
    if notifier := state.services.get("notifier"):
        typer.echo(f"  Notifier {'for --notify':<24} {_condition(notifier)}")
    _show_schedules(state.schedules, "Schedules:")
    pretextlab = _command("pretextlab")
    typer.echo(
        f"\nSign in with what `{pretextlab} env` prints. The password is new at each start.\n"
        "  Prefect's page asks for PREFECT_API_AUTH_STRING.\n"
        "  MLflow's asks for MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD.\n"
        "\nRun a deployment:\n"
        f'  eval "$({pretextlab} env)"\n'
        f"  {_command('prefect')} deployment run experiment/digits --watch"
    )


def _show_schedules(schedules: "list[Schedule] | None", title: str) -> None:
    from pretextlab.services.schedules import subject_of

    if schedules is None:
        typer.echo("\nSchedules: unknown, since Prefect does not answer.")
    elif schedules:
        typer.echo(f"\n{title}")
    for one in schedules or ():
        subject = subject_of(one.parameters)
        typer.echo(plain(f"  {one.name:<16} {one.when:<24} {one.flow} {subject}"))
        told = "; tells of failures" if one.notifies else ""
        typer.echo(f"    last result: {_outcome(one.last_result)}{told}")
        if one.last_result and (cause := " ".join((one.last_result.cause or "").split())):
            cut = " ..." if cause[_LONGEST_CAUSE:] else ""
            typer.echo(plain(f"    {cause[:_LONGEST_CAUSE]}{cut}"))
        if one.last_result and one.last_result.undelivered:
            typer.echo("    A URL of --notify has not taken its message. Check it, and its server.")


def _outcome(result: "LastResult | None") -> str:
    if result is None:
        return "none yet"
    time = f"{datetime.fromisoformat(result.time).astimezone(UTC):%Y-%m-%d %H:%M} UTC"
    if result.state == "late":
        return f"late, waiting for a worker since {time}"
    return f"{result.state} at {time}"


def _condition(service: "ServiceStatus | None") -> str:
    if service is None:
        return "your own server"
    return f"pid {service.pid}" if service.running else f"restarting; see {service.log}"


def _command(name: str) -> str:
    """How to type an installed command: in full if, as after pipx, it is not on the PATH."""
    ours = Path(sysconfig.get_path("scripts")) / name
    found = shutil.which(name)
    on_path = found and Path(found).resolve() == ours.resolve()
    return name if on_path or not ours.exists() else shlex.quote(str(ours))
