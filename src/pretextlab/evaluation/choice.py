"""The one score by which methods, settings and epochs are chosen, and what a choice found.

It is the main metric, averaged over the label budgets that all candidates have.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from pydantic import JsonValue

from pretextlab.evaluation.comparison import MethodComparison
from pretextlab.evaluation.metrics import METRICS
from pretextlab.evaluation.standings import Pooled, budget_order, named_budgets, over_seeds

ValidationKind = Literal["own", "drawn", "cross-validated"]
_WHERE: dict[ValidationKind, str] = {
    "own": "{:,} labels of the data's validation rows",
    "drawn": "{:,} labels held out of the training labels",
    "cross-validated": "{:,} training labels, by cross-validation",
}


@dataclass(frozen=True)
class MeanScore:
    """A mean over budgets, draws and seeds, with its 95% interval where there is one."""

    mean: float
    low: float | None
    high: float | None

    @classmethod
    def of(cls, pooled: Pooled) -> Self:
        return cls(pooled.value, *(pooled.interval or (None, None)))

    def shown(self, metric: str) -> str:
        shown = METRICS[metric].shown
        if self.low is None or self.high is None:
            return shown(self.mean)
        return f"{shown(self.mean)} ({shown(self.low)} to {shown(self.high)})"


@dataclass(frozen=True)
class Choice:
    """The candidate with the best validation score."""

    features: str
    """The name of its curve."""
    method: str
    settings: dict[str, JsonValue]
    """In a sweep, the values of its keys."""
    candidates: int
    """Among how many it was chosen."""
    metric: str
    budgets: list[str]
    """The budgets that both scores are the mean of, from `budget_name`."""
    validation: MeanScore
    """The best of many, and so too high."""
    test: MeanScore | None
    """None where the data has no test rows."""
    validation_labels: int
    validation_rows: ValidationKind

    def sentence(self) -> str:
        """How it was chosen, and what it scores."""
        labels = _WHERE[self.validation_rows].format(self.validation_labels)
        over = f"with {self.budgets[0]}" if len(self.budgets) == 1 else "averaged over the budgets"
        said = (
            f"Of {self.candidates} candidates, {self.features} was chosen on {labels}, which no "
            f"budget counts. Its {METRICS[self.metric].title} {over} is "
            f"{self.validation.shown(self.metric)} there"
        )
        if self.test is None:
            return f"{said}, which is optimistic: there are no test rows to check it on."
        return f"{said}, and {self.test.shown(self.metric)} on the test rows."


@dataclass(frozen=True)
class Candidate:
    """One method's curves: in one comparison for each seed."""

    method: str
    by_seed: Sequence[MethodComparison]

    def budgets(self) -> list[str]:
        """The names of the budgets that every seed has."""
        first, *others = map(self._named_budgets, self.by_seed)
        return [name for name in first if all(name in own for own in others)]

    def score(self, metric: str, budgets: Sequence[str]) -> Pooled:
        """The mean over those of `budgets` that it has, or else over its own."""
        by_seed = []
        for comparison in self.by_seed:
            named = self._named_budgets(comparison)
            sizes = [named[name] for name in budgets if name in named] or named.values()
            each = [comparison.replicates(self.method, metric, size) for size in sizes]
            # All the labels make one draw, which stands beside each draw of a smaller budget.
            replicates = np.mean(np.broadcast_arrays(*each), axis=0)
            if metric in comparison.scorer.with_intervals:
                (found,) = comparison.scorer.jackknife.scores(METRICS[metric], [replicates])
                by_seed.append(Pooled(found.value, found.interval))
            else:
                by_seed.append(Pooled(float(replicates.mean()), None))
        return over_seeds(by_seed, metric)

    def _named_budgets(self, comparison: MethodComparison) -> dict[str, int]:
        own = comparison.methods[self.method].curve
        return {name: size for name, size in named_budgets(comparison).items() if size in own}


def shared_budgets(candidates: Iterable[Candidate]) -> list[str]:
    """The budgets that all candidates have. Where there is none, each is judged on its own."""
    each = [set(candidate.budgets()) for candidate in candidates]
    return sorted(set.intersection(*each) or set.union(*each), key=budget_order)


def best_of(scores: Sequence[Pooled], metric: str) -> int:
    """The position of the best score, and of equal ones the first."""
    merits = [round(METRICS[metric].direction * score.value, 12) for score in scores]
    return int(np.argmax(np.nan_to_num(merits, nan=-np.inf)))


def precedence(role: str, uses_labels: bool) -> tuple[int, bool]:
    """Sorts methods into ranks, of which only the first competes to be the best."""
    return ("learned", "baseline", "control").index(role), uses_labels
