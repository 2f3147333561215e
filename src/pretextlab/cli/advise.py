"""The command `advise`."""

import json
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from pretextlab.cli.init import DataPath, Label, Seed, SourceSettings, Text
from pretextlab.cli.services import AsJson

SHOWN = 10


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
    encoder: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="Also try this sentence encoder as a text's target."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The winner's spec.", show_default="NAME-advised.yaml")
    ] = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Try the pretexts that suit your data, say which will help, and write its spec."""
    from pretextlab.advice.consultation import consult, save_spec
    from pretextlab.advice.request import source_for

    source = source_for(path, label, text or (), settings or ())
    advice, spec = consult(source, max_labels=max_labels, budget=budget, encoder=encoder, seed=seed)
    advice["spec"] = str(save_spec(spec, source, Path.cwd(), out))
    for warning in advice["data"]["warnings"]:
        typer.echo(f"Warning: {warning}", err=True)
    if as_json:
        typer.echo(json.dumps(advice, allow_nan=False))
    else:
        _show(advice)


def _show(advice: dict[str, Any]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    from pretextlab.advice.wording import table_rows

    header, *rows = table_rows(advice)
    table = Table(*header, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for row in rows[:SHOWN]:
        table.add_row(*row)
    # Without markup, brackets in a user's labels are printed as they are.
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 120
    console.print(*advice["data"]["notes"], "", sep="\n")
    console.print(advice["conclusion"], style="bold")
    console.print(table)
    if len(rows) > SHOWN:
        console.print(f"These are the best {SHOWN} of {len(rows)}; --json lists all.")
    console.print(*advice["candidates"][0]["flags"], advice["accounting"], sep="\n")
    lead = "To run it" if advice["verdict"] == "helps" else "To check with a full run"
    console.print(f"{lead}: pretextlab run {shlex.quote(advice['spec'])}", soft_wrap=True)
