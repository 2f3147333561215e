"""The command `advise`."""

import json
import logging
import shlex
import shutil
import textwrap
from pathlib import Path
from typing import Annotated, Any

import typer

from pretextlab.cli.init import DataPath, Encoder, Label, Seed, SourceSettings, Text
from pretextlab.cli.results import Json
from pretextlab.cli.terminal import plain, print_table, say
from pretextlab.store.outputs import Output
from pretextlab.urls import as_path, is_url


def advise(
    path: DataPath,
    label: Label = None,
    text: Text = None,
    settings: SourceSettings = None,
    budget: Annotated[
        int | None,
        typer.Option(help="Judge the pretexts with this many labels.", show_default="about 50"),
    ] = None,
    max_labels: Annotated[
        int | None, typer.Option(min=12, help="The most labels to use.", show_default="1000")
    ] = None,
    encoder: Encoder = None,
    out: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="The winner's spec.", show_default="NAME-advised.yaml"),
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Try the pretexts that suit your data, say which will help, and write its spec."""
    from pretextlab.pipeline.advice.consultation import consult, save_spec
    from pretextlab.pipeline.user_source import source_for

    # The pilot fits dozens of ridges, and each would explain its choice of solver.
    logging.getLogger("pretextlab.ridge").setLevel(logging.WARNING)
    if out and (is_url(out) or as_path(out).exists()):
        # A wrong address, or a spec that was edited, should show before the work.
        Output(out).require_unchanged()
    source = source_for(path, label, text or (), settings or (), encoder)
    advice, spec = consult(source, max_labels=max_labels, budget=budget, encoder=encoder, seed=seed)
    advice["spec"] = save_spec(spec, source, Path.cwd(), out)
    for warning in advice["data"]["warnings"]:
        say(f"Warning: {warning}")
    if as_json:
        typer.echo(json.dumps(advice, allow_nan=False))
    else:
        _show(advice)


def _show(advice: dict[str, Any]) -> None:
    from pretextlab.pipeline.advice.wording import tables_of

    _print_wrapped(*advice["data"]["notes"], "", advice["conclusion"])
    for table in tables_of(advice):
        print_table(table)
    _print_wrapped("", *advice["candidates"][0]["flags"], advice["accounting"])
    lead = "To run it" if advice["verdict"] == "helps" else "To check with a full run"
    print(plain(f"{lead}: pretextlab run {shlex.quote(advice['spec'])}"))


def _print_wrapped(*paragraphs: str) -> None:
    for paragraph in paragraphs:
        print(textwrap.fill(plain(paragraph), min(100, shutil.get_terminal_size().columns)))
