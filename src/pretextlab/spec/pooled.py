"""Methods whose saved model holds no training row.

A part with `pooled: true` keeps only what it has averaged over several rows.
"""

from collections.abc import Iterable

from pydantic import JsonValue

from pretextlab.parts.overlay import Document

_KINDS_WITH_THE_SETTING = {
    *("columns", "tfidf", "svd", "neighbour_psi", "rbf", "ridge", "logistic"),
    *("sentence", "sentence_halves", "masked_words", "text_columns"),
}


def rows_kept_warnings(names: Iterable[str]) -> list[str]:
    """A warning for each of these methods, whose models do hold training rows."""
    return [
        f"{name}: this method keeps training rows. Share its model only as you would the data."
        for name in names
    ]


def pooled(keys: Document) -> Document:
    """A copy of `keys`, with `pooled: true` in each part among them that has this setting."""
    found = {key: _pooled_value(value) for key, value in keys.items()}
    if keys.get("kind") == "neighbour_psi":
        found["of"] = _pooled_value(keys.get("of", {"kind": "tfidf"}))
    if keys.get("kind") in _KINDS_WITH_THE_SETTING:
        found["pooled"] = True
    return found


def _pooled_value(value: JsonValue) -> JsonValue:
    if isinstance(value, list):
        return list(map(_pooled_value, value))
    return pooled(value) if isinstance(value, dict) else value
