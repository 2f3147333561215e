"""Upgrades the dataset.json of releases 0.1 and 0.2, which had a dict `reader` and no schema.

Such a schema has no statistics, so new data is not checked for a shift.
"""

from typing import Any


def upgraded_description(old: dict[str, Any]) -> dict[str, Any]:
    """The JSON of a `DatasetInfo`, from that of format 1."""
    reader = old["reader"]

    def column(name: str, kind: str) -> dict[str, Any]:
        found: dict[str, Any] = {"name": name, "kind": kind}
        if kind == "number":
            found["decimal"] = reader.get("decimals", {}).get(name, ".")
        elif kind == "category":
            found["standardised"] = False  # Its encoders know 01234 and true as they were spelt.
        elif kind == "vector":
            found |= {"width": reader["widths"][name], "array": reader.get("arrays", {}).get(name)}
        return found

    columns = [column(name, kind) for name, kind in old["inputs"].items() if kind != "image"]
    images = {key: reader[key] for key in ("resize", "max_pixels") if key in reader}
    return old | {
        "schema": {
            "columns": columns,
            "missing": reader.get("missing", ["nan"]),
            "header": reader.get("columns", []),
            "key": reader.get("key"),
        },
        "images": {"column": reader.get("image"), **images},
        "dialect": {
            "encoding": reader.get("encoding"),
            "separator": reader.get("separator"),
            "has_header": reader.get("header", False),
        },
        "source_rows": reader.get("rows"),
        "drawn_split": reader.get("drawn_split", False),
        "mixable": reader.get("mixable", False),
    }
