"""Decides what each column of a table is, and which of them are inputs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import cast

from pretextlab.errors import InputError
from pretextlab.sources.dataset import ColumnKind, Modality
from pretextlab.sources.tables.names import counted
from pretextlab.sources.tables.profile import Profile

_TABULAR = ("number", "category", "vector")
_RARELY_FILLED = 0.1
_WHY = {
    "empty": "empty",
    "identifier": "identifiers",
    "date": "dates or times",
    "list": "lists of unequal length",
    "image": "images or other bytes",
}
LACKING = "lacking"
_LACKING = "empty or constant in the rows without a label (`source.keep` overrides this)"


def role_of(profile: Profile, declared: str | None) -> str:
    """The first rule that applies. `declared` is what the file's format says of the column."""
    if declared in ("image", "text"):
        return declared
    if not profile.filled:
        return "empty"
    if declared == "category":
        return declared
    if profile.is_index(unnamed=declared == "unnamed"):
        return "identifier"
    if widths := profile.vector_widths():
        # A few odd ones among vectors are refused later, with their line.
        return "vector" if widths.most_common(1)[0][1] > 0.9 * widths.total() else "list"
    if profile.is_date:
        return "date" if profile.is_distinct else "category"
    if profile.is_prose:
        return "text"
    if profile.names_rows:
        return "identifier"
    return "number" if profile.is_numeric else "category"


@dataclass
class Choice:
    inputs: dict[str, ColumnKind]
    left_out: dict[str, list[str]] = field(default_factory=dict)
    """By the reason."""
    mixable: bool = False
    """Whether `source.mixed` would add inputs."""

    @property
    def modality(self) -> Modality:
        kinds = set(self.inputs.values())
        if "text" in kinds:
            return "mixed" if len(kinds) > 1 else "text"
        return "vectors" if "vector" in kinds else "table"

    def warnings(self, silent: Collection[str | None]) -> list[str]:
        said = {why: [n for n in names if n not in silent] for why, names in self.left_out.items()}
        return [f"Left out as {why}: {counted(names)}." for why, names in said.items() if names]


def choose_inputs(
    profiles: Mapping[str, Profile],
    roles: Mapping[str, str],
    *,
    text: Sequence[str] | None,
    typed: Collection[str],
    suspects: Collection[str],
    mixed: bool,
    rows: int,
) -> Choice:
    """`typed` columns have their role from the user. `suspects` seem to give the label or the
    split away, so they do not join a text unasked."""
    columns = [name for name, role in roles.items() if role in _TABULAR]
    prose = [name for name, role in roles.items() if role == "text"]
    left_out: dict[str, list[str]] = {}
    for name, role in roles.items():
        if role in _WHY:
            left_out.setdefault(f"{_WHY[role]} (`source.types` overrides this)", []).append(name)
    left_out[_LACKING] = [name for name, role in roles.items() if role == LACKING]
    if text is not None:
        wanted, why = (
            [name for name in prose if name in text or name in typed],
            "that `source.text` does not name",
        )
    else:
        least = _RARELY_FILLED * rows if columns else 0
        wanted = [name for name in prose if name in typed or profiles[name].filled >= least]
        why = "that few rows have (`source.types` overrides this)"
    left_out[f"text {why}"] = [name for name in prose if name not in wanted]
    # People's names and addresses have a few words too, so short text yields to a real table.
    common = [name for name in wanted if not columns or 2 * profiles[name].filled >= rows]
    is_long = any(profiles[name].words >= 6 for name in common)
    text_leads = bool(text or (common and (len(columns) < 2 or is_long)))
    if text_leads:
        varied = (name for name in columns if len(set(profiles[name].sample)) > 1)
        doubted = set(columns) - (set(varied) - set(suspects)) - set(typed)
        left_out["constant, or telling the label or the split"] = [
            n for n in columns if n in doubted
        ]
        columns = [name for name in columns if name not in doubted]
    chosen = {*wanted, *columns} if mixed else {*(wanted if text_leads or not columns else columns)}
    others = [name for name in (*wanted, *columns) if name not in chosen]
    left_out["another kind of input (`source.mixed: true` uses all kinds)"] = others
    inputs = {name: cast(ColumnKind, role) for name, role in roles.items() if name in chosen}
    for name, kind in inputs.items():
        if kind == "category" and name not in typed and profiles[name].is_mostly_numeric:
            raise InputError(
                f"{profiles[name].examples['word']} among numbers. Correct it, add it to "
                "`source.missing`, or set the column to `category` in `source.types`."
            )
    return Choice(inputs, left_out, bool(others))
