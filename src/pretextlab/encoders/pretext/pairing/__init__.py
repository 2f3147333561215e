"""Which row gives X2 for each X1."""

BUILT_IN = {
    "none": "same_row:SameRow",
    "neighbours": "neighbours:Neighbours",
    "label": "within_class:WithinLabel",
    "latent": "within_class:WithinLatent",
}
