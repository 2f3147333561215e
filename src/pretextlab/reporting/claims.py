"""The verdicts on a spec's claims, as a summary holds them, and as tables and sentences."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import get_args

from pretextlab.evaluation.claims import ClaimVerdict, Span
from pretextlab.evaluation.metrics import METRICS
from pretextlab.reporting.summary import JsonModel, Section
from pretextlab.reporting.tables import TextTable

RULE = (
    "A claim holds if its whole 95% interval is within the claimed range, and fails if all of it "
    "is outside. Each interval stands alone."
)


class ClaimResult(JsonModel):
    """One claim of the spec, tested on this run."""

    name: str
    claim: str
    verdict: ClaimVerdict
    estimate: float
    interval: tuple[float, float] | None
    """The 95% interval of `estimate`. None where the scored rows can give none."""
    claimed: Span
    """The range in which the claim puts it."""
    metric: str
    measure: str
    """What is estimated, in words."""
    made_for: str | None = None
    """Set if the claim is about other data than this run's: the title of that."""

    def shown(self, value: float) -> str:
        metric = METRICS.get(self.metric)
        return f"{100 * value:z.1f}" if metric and metric.is_share else f"{value:z.3g}"

    def shown_range(self, span: Span | None) -> str:
        if span is None:
            return "none"
        low, high = (None if end is None else self.shown(end) for end in span)
        return f"{low} to {high}" if low and high else f"over {low}" if low else f"under {high}"


def claim_tables(claims: Sequence[ClaimResult]) -> list[TextTable]:
    rows = [
        [
            *(one.claim, one.verdict, one.shown(one.estimate)),
            *map(one.shown_range, (one.interval, one.claimed)),
        ]
        for one in claims
    ]
    header = ["claim", "verdict", "estimate", "95% interval", "claimed"]
    title = "Claims, on other data than theirs" if any(c.made_for for c in claims) else "Claims"
    has_shares = any(one.metric in METRICS and METRICS[one.metric].is_share for one in claims)
    caption = "Shares, such as accuracy, are in percentage points." if has_shares else ""
    return [TextTable(title, header, rows, caption)] if rows else []


def claim_remarks(claims: Sequence[ClaimResult]) -> list[str]:
    """A paragraph that names every claim which the run does not bear out."""
    if not claims:
        return []
    said = [f"Claims that hold here: {sum(c.verdict == 'holds' for c in claims)} of {len(claims)}."]
    endings = {
        "fails": "does not hold here: its interval contradicts it.",
        "undecided": "does not hold up here: its interval leaves it undecided.",
    }
    said += [f'"{one.claim}" {endings[one.verdict]}' for one in claims if one.verdict in endings]
    return [" ".join([*said, *_other_data(claims)])]


def claim_sections(claims: Sequence[ClaimResult]) -> list[Section]:
    rows = [[one.claim, one.measure] for one in claims]
    table = TextTable("What each claim is tested on", ["claim", "estimate"], rows)
    return [Section("Claims", RULE, [table])] if rows else []


def claim_tags(claims: Sequence[ClaimResult]) -> dict[str, str]:
    """For MLflow, where runs can be searched by them."""
    tags: dict[str, str] = {}
    for one in claims:
        tags[f"claims/{one.name}/verdict"] = one.verdict
        tags[f"claims/{one.name}/interval"] = str(list(one.interval or ()))
        tags |= {f"claims/{one.name}/made_for": one.made_for} if one.made_for else {}
    return tags


def claims_at_points(points: Mapping[str, Sequence[ClaimResult]], rows: str) -> list[Section]:
    """For a sweep, whose `points` were scored on these `rows`."""
    names = list(dict.fromkeys(one.name for own in points.values() for one in own))
    cells = {
        point: {one.name: f"{one.verdict} ({one.shown_range(one.interval)})" for one in own}
        for point, own in points.items()
    }
    lines = [[point, *(own.get(name, "") for name in names)] for point, own in cells.items()]
    table = TextTable(f"{rows} scores: verdicts and 95% intervals", ["point", *names], lines)
    return [Section("Claims", RULE, [table])] if names else []


def remarks_on_points(points: Mapping[str, Sequence[ClaimResult]], rows: str) -> list[str]:
    """For a sweep: at how many points each claim has each verdict."""
    claims, said = [one for own in points.values() for one in own], []
    for text in dict.fromkeys(one.claim for one in claims):
        counts = Counter(one.verdict for one in claims if one.claim == text)
        found = ", ".join(f"{word} at {counts[word]}" for word in get_args(ClaimVerdict))
        said.append(f'"{text}", at {counts.total()} points ({rows.lower()} scores): {found}.')
    return [" ".join([*said, *_other_data(claims)])] if said else []


def _other_data(claims: Sequence[ClaimResult]) -> list[str]:
    return [
        f"This run has other data than {title}, so it neither confirms nor refutes the claims "
        "that were made for that."
        for title in dict.fromkeys(one.made_for for one in claims if one.made_for)
    ]
