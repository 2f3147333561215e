"""Readers that turn raw data into a dataset of Parquet parts."""

BUILT_IN = {
    "sst": "sst:Sst",
    "digits": "digits:Digits",
    "bundled": "bundled:Bundled",
    "table": "tables.source:Table",
    "arrays": "tables.source:Arrays",
    "images": "images.source:Images",
    "yearbook": "images.source:Yearbook",
}
