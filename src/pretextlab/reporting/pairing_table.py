"""The table of a run's pairings: how often a pair is right, and its eps_CI."""

from collections import Counter
from collections.abc import Sequence

from pretextlab.reporting.results import PairingQuality
from pretextlab.reporting.tables import TextTable

_NAMES = {"none": "same row", "label": "same label", "latent": "same latent"}
# A pairing of more methods than this counts them.
MOST_NAMED = 2


def pairing_tables(pairings: Sequence[PairingQuality]) -> list[TextTable]:
    """The table, with one row for the methods that share a pairing, or nothing without any."""
    if not pairings:
        return []
    has_classes = any(one.same_class_by_chance is not None for one in pairings)
    counts, seen = Counter((one.features, one.given) for one in pairings), Counter[object]()
    users: dict[tuple[str, ...], list[str]] = {}
    for one in pairings:
        seen[key := (one.features, one.given)] += 1
        name = f"{one.features} #{seen[key]}" if counts[key] > 1 else one.features
        cells = [_NAMES.get(one.given, one.given) + (" *" if one.uses_labels else "")]
        if has_classes:
            cells += [_share(one.same_class), _share(one.same_class_by_chance)]
        users.setdefault((*cells, _eps_ci(one)), []).append(name)
    rows = [[f"{given} ({_listed(names)})", *cells] for (given, *cells), names in users.items()]
    shares = ["right pairs", "by chance"] if has_classes else []
    caption = ["In a right pair, both rows have the same class."] if has_classes else []
    if features := next((one.measured_in for one in pairings if one.measured_in), None):
        caption.append(
            "eps_CI, from 0 to 1, is what the rows share beyond the label, before any augmentation "
            f"or mask, in {features}."
        )
    caption += dict.fromkeys(flag for one in pairings for flag in one.flags)
    header = ["pairing (method)", *shares, "eps_CI (95%)"]
    return [TextTable("Pairs, judged by the training labels", header, rows, " ".join(caption))]


def _listed(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= MOST_NAMED else f"{len(names)} methods"


def _share(share: float | None) -> str:
    return "too few labels" if share is None else f"{share:.1%}"


def _eps_ci(pairing: PairingQuality) -> str:
    if pairing.eps_ci is None:
        return "unknown"
    return f"{pairing.eps_ci:.2f} ({pairing.eps_ci_low:.2f} to {pairing.eps_ci_high:.2f})"
