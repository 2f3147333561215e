"""Advice from Python, with no server."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, cast

from pydantic import JsonValue

from pretextlab.api.messages import naming_arguments
from pretextlab.home import home
from pretextlab.pipeline.advice.run import SPEC_FILE, run_advice
from pretextlab.pipeline.user_source import source_for
from pretextlab.reporting.advice import AdviceSummary, AdviceVerdict
from pretextlab.reporting.page import notebook_html
from pretextlab.spec.yaml_text import parse_mapping

if TYPE_CHECKING:
    import pandas as pd


class AdviceDict(TypedDict):
    """The keys of `Advice.summary`, for editors and type checkers. It is a plain dict."""

    format: int
    kind: str
    name: str
    id: str
    started: str
    folder: str
    mlflow_run_id: None
    repeat: list[str]
    provenance: dict[str, JsonValue]
    verdict: AdviceVerdict
    answer: str
    conclusion: str
    data: dict[str, JsonValue]
    labels_used: int
    pretext_rows: int
    metric: str
    budget: int
    baselines: list[dict[str, JsonValue]]
    with_more_labels: dict[str, JsonValue] | None
    candidates: list[dict[str, JsonValue]]
    accounting: str
    spec: str


class Advice:
    """Which pretext to run, as `pretextlab.advise` returns it.

    In a notebook it shows its answer, its candidates and its baselines.

    Attributes:
        summary: The object that `pretextlab advise --json` prints, as a dict. `verdict` is
            "helps", "unclear" or "none", and `answer` says the same in words, with the evidence.
        spec: The winner beside the baselines, as a dict for `pretextlab.run`.
        candidates: A DataFrame with a row for each candidate, the best first. `gain` is its score
            minus that of the strongest baseline, with the sign such that above zero is better.
    """

    def __init__(self, summary: AdviceSummary) -> None:
        self._summary = summary
        self.summary: AdviceDict = cast(AdviceDict, summary.as_json())
        text = Path(summary.folder, SPEC_FILE).read_text(encoding="utf-8")
        self.spec: dict[str, JsonValue] = parse_mapping(text, "the advised spec")

    @property
    def candidates(self) -> "pd.DataFrame":
        """A row for each candidate, the best first."""
        import pandas as pd

        return pd.DataFrame(self.summary["candidates"])

    def __repr__(self) -> str:
        return f"<Advice: {self._summary.answer}>"

    def _repr_html_(self) -> str:
        return notebook_html(self._summary)


@naming_arguments()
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
    """Try the pretexts that suit `data` on a sample of it, and say which will help.

    It does what `pretextlab advise` does, and uses no test label. The winner's spec is also saved
    under `advice/` in the home.

    Args:
        data: A path, a URL or a DataFrame of shape (rows, columns), with at least 24 rows and 12
            labels. A row whose label is missing is unlabelled.
        label: The column to predict, by its name or its position from 0. By default it is detected.
        text: The text column or columns, if they are not detected.
        encoder: A pretrained text or image model to try as well: a Hugging Face name or a folder.
        budget: Judge the pretexts by heads that see this many labels. By default about 50.
        max_labels: The most labels to use in all. By default 1000.
        seed: Decides the split and every other draw.
        overrides: Settings of the source as "KEY=VALUE", such as "source.group=author".

    Returns:
        The advice, with its `summary`, its `candidates` and the winner's `spec`.

    Raises:
        InputError: The data cannot be read, or has too few labels.

    Example:
        >>> import pandas as pd
        >>> import pretextlab
        >>> things = {"fruit": ["apple", "pear", "plum"], "car": ["van", "taxi", "truck"]}
        >>> rows = [
        ...     (kind, f"a {size} {colour} {thing}")
        ...     for kind in things
        ...     for thing in things[kind]
        ...     for size in ("big", "small")
        ...     for colour in ("red", "green", "yellow", "brown")
        ... ]
        >>> frame = pd.DataFrame(rows, columns=["kind", "text"])
        >>> advice = pretextlab.advise(frame, label="kind", text="text")
        >>> advice.summary["labels_used"], advice.summary["verdict"]  # The words alone suffice.
        (24, 'none')
        >>> advice.candidates["gain"].is_monotonic_decreasing
        True
        >>> "psi" in advice.spec["methods"]  # `pretextlab.run(advice.spec)` scores it in full.
        True
    """
    column = None if label is None else str(label)
    source = source_for(data, column, _listed(text), _listed(overrides), encoder)
    folder = home() / "advice"
    return Advice(
        run_advice(source, folder, max_labels=max_labels, budget=budget, encoder=encoder, seed=seed)
    )


def _listed(given: str | Sequence[str] | None) -> list[str]:
    return [] if given is None else [given] if isinstance(given, str) else list(given)
