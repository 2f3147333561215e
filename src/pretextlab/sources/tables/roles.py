"""Decides what each column of a table is, and which of them are inputs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from pretextlab.errors import InputError
from pretextlab.sources.dataset import Modality
from pretextlab.sources.tables.names import counted
from pretextlab.sources.tables.profile import Profile
from pretextlab.sources.tables.surveys import BOOKKEEPING

_TABULAR = ("number", "category", "vector", "date", "duration")
INPUT_ROLES = ("text", *_TABULAR)
LACKING = "lacking"
_RARELY_FILLED = 0.1
_OVERRIDE = "(`source.types` overrides this)"
# Why a column with each of the other roles is no input.
_REASONS = {
    "empty": f"empty {_OVERRIDE}",
    "identifier": f"identifiers {_OVERRIDE}",
    "list": f"lists of unequal length {_OVERRIDE}",
    "image": f"images or other bytes {_OVERRIDE}",
    BOOKKEEPING: f"a survey tool's bookkeeping {_OVERRIDE}",
    LACKING: "empty or constant in the rows without a label (`source.keep` overrides this)",
}
_USELESS_DATES = f"dates that are constant, or only follow the rows' order or the split {_OVERRIDE}"


def role_of(profile: Profile, declared: str | None) -> str:
    """The role by the first rule that applies. `declared` is what the file's format says."""
    if declared in ("image", "text", BOOKKEEPING):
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
    if profile.is_duration:
        return "duration"
    if profile.is_date:
        return "date"
    if profile.is_prose:
        return "text"
    if profile.names_rows:
        return "identifier"
    return "number" if profile.is_numeric else "category"


@dataclass
class InputChoice:
    """Which columns are inputs, and why the others are not."""

    inputs: dict[str, str]
    """The role of each. Those that `source.text` names come first."""
    left_out: dict[str, list[str]]
    """The names of the other columns, by the reason."""
    unreadable: list[str]
    """A warning for each column that was left out since some of its cells cannot be read."""
    mixable: bool
    """Whether `source.mixed` would add inputs."""

    @property
    def modality(self) -> Modality:
        kinds = set(self.inputs.values())
        if "text" in kinds:
            return "mixed" if len(kinds) > 1 else "text"
        return "vectors" if "vector" in kinds else "table"

    def warnings(self, expected: Collection[str]) -> list[str]:
        """On what was left out, except for the columns of which the user has `expected` it."""
        said = {why: [n for n in them if n not in expected] for why, them in self.left_out.items()}
        found = [f"Left out as {why}: {counted(names)}." for why, names in said.items() if names]
        return found + self.unreadable


def choose_inputs(
    profiles: Mapping[str, Profile],
    roles: Mapping[str, str],
    *,
    text: Sequence[str] | None,
    typed: Collection[str],
    suspects: Collection[str],
    featureless: Collection[str],
    errors: Mapping[str, InputError],
    mixed: bool,
    rows: int,
) -> InputChoice:
    """Choose between a table's text and its other columns, or take both if `mixed`.

    Args:
        text: The columns that `source.text` names.
        typed: The columns whose role the user gave.
        suspects: Columns that seem to give the label or the split away. They join no text unasked.
        featureless: Dates that give no calendar feature.
        errors: Why a column cannot be read. Beside a text it is left out, and else that is raised.
        rows: How many the table has.
    """
    columns = [n for n, role in roles.items() if role in _TABULAR and n not in featureless]
    prose = [name for name, role in roles.items() if role == "text"]
    left_out = {why: [n for n in roles if roles[n] == role] for role, why in _REASONS.items()}
    left_out[_USELESS_DATES] = [name for name in roles if name in featureless]
    if text is not None:
        wanted = [name for name in prose if name in text or name in typed]
        why = "that `source.text` does not name"
    else:
        least = _RARELY_FILLED * rows if columns else 0
        wanted = [name for name in prose if name in typed or profiles[name].filled >= least]
        why = f"that few rows have {_OVERRIDE}"
    left_out[f"text {why}"] = [name for name in prose if name not in wanted]
    # People's names and addresses have a few words too, so short text yields to a real table.
    common = [name for name in wanted if not columns or 2 * profiles[name].filled >= rows]
    is_long = any(profiles[name].words >= 6 for name in common)
    text_leads = bool(text or (common and (len(columns) < 2 or is_long)))
    unreadable = []
    if text_leads:
        unasked = [name for name in columns if name not in typed]
        doubted = [n for n in unasked if n in suspects or len(profiles[n].values()) < 2]
        left_out["constant, or telling the label or the split"] = doubted
        unreadable = [name for name in unasked if name in errors and name not in doubted]
        dropped = {*doubted, *unreadable}
        columns = [name for name in columns if name not in dropped]
    chosen = {*wanted, *columns} if mixed else {*(wanted if text_leads or not columns else columns)}
    others = [name for name in (*wanted, *columns) if name not in chosen]
    left_out["another kind of input (`source.mixed: true` uses all kinds)"] = others
    inputs = {name: roles[name] for name in (*(text or ()), *roles) if name in chosen}
    for name in inputs:
        if name in errors:
            raise errors[name]
    said = [f"Column {name!r} is left out. {errors[name]}" for name in unreadable]
    return InputChoice(inputs, left_out, said, bool(others))
