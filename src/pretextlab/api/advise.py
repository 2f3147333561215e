"""Advice from Python, with no server."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pretextlab.home import home
from pretextlab.pipeline.advice.consultation import consult, save_spec
from pretextlab.pipeline.advice.wording import tables_of
from pretextlab.pipeline.user_source import source_for
from pretextlab.spec.yaml_text import parse_mapping

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Advice:
    """In a notebook it shows its conclusion, its candidates and its baselines."""

    summary: dict[str, Any]
    """The object that `pretextlab advise --json` prints."""
    spec: dict[str, Any]
    """The winner beside the baselines, for `pretextlab.run`."""

    @property
    def candidates(self) -> "pd.DataFrame":
        """A row for each candidate, the best first."""
        import pandas as pd

        return pd.DataFrame(self.summary["candidates"])

    def __repr__(self) -> str:
        return f"<Advice: {self.summary['conclusion']}>"

    def _repr_html_(self) -> str:
        summary = self.summary
        sentences = [summary["conclusion"], *summary["data"]["warnings"], summary["accounting"]]
        paragraphs = [f"<p>{escape(sentence)}</p>" for sentence in sentences]
        return "\n".join([*paragraphs, *(table.html() for table in tables_of(summary))])


def advise(
    data: "str | Path | pd.DataFrame",
    label: str | int | None = None,
    *,
    text: str | Sequence[str] | None = None,
    encoder: str | None = None,
    budget: int | None = None,
    max_labels: int | None = None,
    seed: int = 0,
    overrides: Sequence[str] = (),
) -> Advice:
    """Try the pretexts that suit `data`, and say which will help. As `pretextlab advise`.

    `label` and `text` name columns. `encoder` is a pretrained model, for text or images.
    `overrides` are KEY=VALUE for the source, such as "source.group=author".
    """
    source = source_for(
        data, None if label is None else str(label), _listed(text), _listed(overrides), encoder
    )
    summary, spec = consult(
        source, max_labels=max_labels, budget=budget, encoder=encoder, seed=seed
    )
    path = save_spec(spec, source, home() / "advice", None)
    return Advice(summary | {"spec": path}, parse_mapping(spec, "the advised spec"))


def _listed(given: str | Sequence[str] | None) -> list[str]:
    return [] if given is None else [given] if isinstance(given, str) else list(given)
