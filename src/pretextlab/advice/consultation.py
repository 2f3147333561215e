"""What `advise` and `init` do, from a source to a spec."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from pretextlab.advice.candidates import menu_for
from pretextlab.advice.request import OwnSource
from pretextlab.advice.spec_text import name_of, spec_text
from pretextlab.errors import InputError
from pretextlab.sources.dataset import Dataset
from pretextlab.steps.data import ingest
from pretextlab.steps.site import open_site


@contextmanager
def _reading(source: OwnSource, seed: int) -> Iterator[Dataset]:
    """Through the store, so that the run which follows need not read the files again."""
    with open_site() as site:
        yield site.dataset(ingest(site, source, seed))


def starter_spec(source: OwnSource, seed: int) -> tuple[str, list[str]]:
    """A spec with the usual pretext for this sort of data, and the reader's warnings."""
    with _reading(source, seed) as dataset:
        info = dataset.info
    menu = menu_for(info)
    remarks = ["Run this with `pretextlab run FILE`. What was read:", *info.notes, *info.warnings]
    return spec_text(source, menu.baseline, menu.candidates()[0], seed, remarks), info.warnings


def consult(
    source: OwnSource,
    *,
    max_labels: int | None,
    budget: int | None,
    encoder: str | None,
    seed: int,
) -> tuple[dict[str, Any], str]:
    """The advice as an object for JSON, and the winner's spec."""
    from pretextlab.advice.ranking import advise
    from pretextlab.advice.wording import accounting, conclusion, summary

    with _reading(source, seed) as dataset:
        if encoder and dataset.info.modality != "text":
            raise InputError(f"{source.path} was not read as text. Leave out --encoder.")
        menu = menu_for(dataset.info, encoder)
        advice = advise(dataset, menu, max_labels=max_labels, budget=budget, seed=seed)
        found = summary(advice, dataset) | {"accounting": accounting(advice)}
    remarks = [f"From `pretextlab advise`. {conclusion(advice)}"]
    return found, spec_text(source, menu.baseline, advice.ranked[0].candidate, seed, remarks)


def save_spec(text: str, source: OwnSource, folder: Path, out: Path | None) -> Path:
    """To `out`, or else to a free name in `folder`: an earlier spec may have been edited."""
    content = text.encode()
    numbers = ("" if number == 1 else f"-{number}" for number in count(1))
    paths = (folder / f"{name_of(source)}-advised{number}.yaml" for number in numbers)
    path = out or next(p for p in paths if not p.exists() or p.read_bytes() == content)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Change --out.") from None
    return path.absolute()
