"""From a view's spec or stored state to the view. Imports are late, to keep start-up short."""

from importlib import import_module
from typing import Any

from pretextlab.errors import InputError
from pretextlab.sources.dataset import Dataset
from pretextlab.spec.images import ImageViews
from pretextlab.spec.parts import Views
from pretextlab.spec.tables import Columns, TwoViews
from pretextlab.spec.text import TextViews
from pretextlab.state import State
from pretextlab.views.base import View

# State kind, which is also the module -> specs, the column kinds it can read, fitter and class.
_FAMILIES: dict[str, tuple[Any, set[str], str, str]] = {
    "text": (TextViews, {"text"}, "fit_text_view", "TextView"),
    "image": (ImageViews, {"image"}, "fit_image_view", "ImageView"),
    "table": (Columns, {"number", "category"}, "fit_table_view", "TableView"),
    "two_views": (TwoViews, {"vector"}, "fit_two_views", "TwoViewsView"),
}


def fit_view(spec: Views, dataset: Dataset, seed: int) -> View:
    family = next(name for name, entry in _FAMILIES.items() if isinstance(spec, entry[0]))
    _, readable, fitter, _ = _FAMILIES[family]
    if readable.isdisjoint(dataset.info.inputs.values()):
        raise InputError(
            f"views.kind {spec.kind!r} needs {' or '.join(sorted(readable))} input, and "
            f"{dataset.info.title} has none. `pretextlab init` prints a spec that suits the data."
        )
    view: View = getattr(import_module(f"pretextlab.views.{family}"), fitter)(spec, dataset, seed)
    return view


def restore_view(state: State) -> View:
    class_name = _FAMILIES[state.kind][3]
    module = import_module(f"pretextlab.views.{state.kind}")
    view: View = getattr(module, class_name).from_state(state)
    return view
