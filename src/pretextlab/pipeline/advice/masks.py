"""The pretexts that predict one part of a row from the rest, for each kind of data."""

from dataclasses import dataclass, field

from pydantic import TypeAdapter

from pretextlab.encoders.pretext.views.base import AnyView, View
from pretextlab.encoders.pretext.views.table import table_columns
from pretextlab.sources.dataset import DatasetInfo

MAX_COLUMN_GROUPS = 6
_VIEWS: TypeAdapter[View] = TypeAdapter(AnyView)


@dataclass(frozen=True)
class Masks:
    """The views to try on a dataset, by name, and the kinds of learner to try with each."""

    views: dict[str, View] = field(default_factory=dict)
    combinations: dict[str, list[str]] = field(default_factory=dict)
    """Views to put side by side. The first is the usual choice."""
    learners: tuple[str, ...] = ()


def masks_for(info: DatasetInfo, encoder: str | None = None) -> Masks:
    """Return the masks that suit a dataset. `encoder` is a pretrained model, as a text's target."""
    if texts := [name for name, kind in info.inputs.items() if kind == "text"]:
        return _text_masks(texts, encoder)
    if info.modality == "arrays":
        both: dict[str, View] = {
            "x1_to_x2": _view("two_views"),
            "x2_to_x1": _view("two_views", swap=True),
        }
        return _dense_masks(both, {"combined": list(both)})
    return _image_masks(info.image_shape) if info.image_shape else _table_masks(table_columns(info))


def _view(kind: str, **settings: object) -> View:
    return _VIEWS.validate_python({"kind": kind, **settings})


def _dense_masks(pretexts: dict[str, View], combinations: dict[str, list[str]]) -> Masks:
    return Masks(pretexts, combinations, ("rbf", "ridge"))


def _text_masks(columns: list[str], encoder: str | None) -> Masks:
    pretexts: dict[str, View] = {}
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
    return Masks(pretexts, combinations, ("ridge",))


def _table_masks(columns: list[str]) -> Masks:
    if len(columns) < 2:
        return Masks()
    pretexts: dict[str, View] = {}
    combinations = {}
    if len(columns) > 3:
        parts = ("second_half", "first_half", "odd", "even")
        pretexts = {f"hide_{part}": _view("columns", part=part) for part in parts}
        combinations["combined"] = list(pretexts)
    count = min(len(columns), MAX_COLUMN_GROUPS)
    groups = {
        f"hide_group_{n + 1}": _view("columns", hide=tuple(columns[n::count])) for n in range(count)
    }
    return _dense_masks(pretexts | groups, combinations | {"combined_groups": list(groups)})


def _image_masks(shape: list[int]) -> Masks:
    pretexts: dict[str, View] = {}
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
    return _dense_masks(pretexts, combinations)
