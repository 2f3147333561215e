"""The form of a method from which no training row can be read."""

from collections.abc import Iterable
from typing import Any

_HAVE_THE_SETTING = {
    *("columns", "tfidf", "svd", "neighbour_psi", "rbf", "ridge", "logistic"),
    *("sentence", "sentence_halves", "masked_words", "text_columns"),
}


def rows_kept_warnings(names: Iterable[str]) -> list[str]:
    """For the methods of these names, whose parts keep rows."""
    return [
        f"{name}: this method keeps training rows. Share its model only as you would the data."
        for name in names
    ]


def pooled(keys: Any) -> Any:
    """A spec's keys, with `pooled: true` in each of their parts that has this setting."""
    if isinstance(keys, list):
        return list(map(pooled, keys))
    if not isinstance(keys, dict):
        return keys
    found = {key: pooled(value) for key, value in keys.items()}
    if keys.get("kind") == "neighbour_psi":
        found["of"] = pooled(keys.get("of", {"kind": "tfidf"}))
    return found | {"pooled": True} if keys.get("kind") in _HAVE_THE_SETTING else found
