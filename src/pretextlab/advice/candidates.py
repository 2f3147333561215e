"""The pretexts that suit a dataset. None of them uses labels."""

from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter

from pretextlab.sources.dataset import DatasetInfo
from pretextlab.spec.parts import Views

MOST_COLUMN_GROUPS = 6
_VIEWS: TypeAdapter[Views] = TypeAdapter(Views)


@dataclass(frozen=True)
class Candidate:
    """One pretext, or several side by side, and the learner of its psi."""

    name: str
    pretexts: dict[str, Views]
    learner: str


@dataclass(frozen=True)
class Menu:
    pretexts: dict[str, Views]
    combinations: dict[str, list[str]]
    """The first one is what `init` suggests."""
    learners: tuple[str, ...]
    baseline: Views
    """A view whose `whole` is all of the input."""

    def candidates(self) -> list[Candidate]:
        groups = self.combinations | {name: [name] for name in self.pretexts}
        return [
            Candidate(name, {part: self.pretexts[part] for part in parts}, learner)
            for learner in self.learners
            for name, parts in groups.items()
        ]


def menu_for(info: DatasetInfo, encoder: str | None = None) -> Menu:
    """`encoder` names a pretrained sentence encoder, to try as a target for text."""
    if info.modality == "text":
        return _text_menu(list(info.inputs), encoder)
    if info.modality == "arrays":
        both: dict[str, Views] = {
            "x1_to_x2": _view("two_views"),
            "x2_to_x1": _view("two_views", swap=True),
        }
        return _dense_menu(both, {"combined": list(both)})
    return _image_menu(info.image_shape) if info.image_shape else _table_menu(list(info.inputs))


def _view(kind: str, **settings: Any) -> Views:
    return _VIEWS.validate_python({"kind": kind, **settings})


def _dense_menu(pretexts: dict[str, Views], combinations: dict[str, list[str]]) -> Menu:
    return Menu(pretexts, combinations, ("rbf", "ridge"), next(iter(pretexts.values())))


def _text_menu(columns: list[str], encoder: str | None) -> Menu:
    pretexts: dict[str, Views] = {}
    if len(columns) > 1:
        pretexts["first_to_second"] = _view("text_columns", column=columns[0], predict=columns[1])
        pretexts["second_to_first"] = _view("text_columns", column=columns[1], predict=columns[0])
    for column, suffix in zip(columns, ("", "_of_second"), strict=False):
        named = {"column": column} if len(columns) > 1 else {}
        pretexts[f"masked_words{suffix}"] = _view("masked_words", **named)
        pretexts[f"sentence_halves{suffix}"] = _view("sentence_halves", **named)
    combinations = {"combined": list(pretexts)}
    pretexts["masked_half_of_words"] = _view("masked_words", fraction=0.5)
    if encoder:
        target = {"kind": "sentence_encoder", "model": encoder}
        pretexts["sentence_to_encoder"] = _view("sentence", target=target)
        pretexts["masked_words_to_encoder"] = _view("masked_words", target=target)
    # A Gaussian kernel has little to add on sparse counts.
    return Menu(pretexts, combinations, ("ridge",), next(iter(pretexts.values())))


def _table_menu(columns: list[str]) -> Menu:
    pretexts: dict[str, Views] = {}
    combinations = {}
    if len(columns) > 3:
        parts = ("second_half", "first_half", "odd", "even")
        pretexts = {f"hide_{part}": _view("columns", part=part) for part in parts}
        combinations["combined"] = list(pretexts)
    count = min(len(columns), MOST_COLUMN_GROUPS)
    groups = {
        f"hide_group_{n + 1}": _view("columns", hide=tuple(columns[n::count])) for n in range(count)
    }
    return _dense_menu(pretexts | groups, combinations | {"combined_groups": list(groups)})


def _image_menu(shape: list[int]) -> Menu:
    pretexts: dict[str, Views] = {}
    for side in ("bottom", "top", "left", "right"):
        pretexts[f"hide_{side}"] = _view("half", hide=side)
    for lines in ("odd_rows", "even_rows", "odd_columns", "even_columns"):
        pretexts[f"hide_{lines}"] = _view("stripes", hide=lines)
    combinations = {"combined": list(pretexts)[:6], "combined_halves": list(pretexts)[:4]}
    grid = min(8, *shape[:2])
    pretexts |= {
        "hide_center": _view("center"),
        "hide_large_center": _view("center", size=0.75),
        "hide_few_blocks": _view("random_blocks", grid=grid),
        "hide_many_blocks": _view("random_blocks", grid=grid, fraction=0.5),
        "denoise": _view("denoise"),
    }
    if shape[2] == 3:
        pretexts["color"] = _view("color")
    return _dense_menu(pretexts, combinations)
