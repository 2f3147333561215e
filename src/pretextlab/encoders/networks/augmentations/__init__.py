"""Augmentations: random changes to a batch, on its device."""

BUILT_IN = {
    "standard": "standard.part:Standard",
    "blur": "blur:Blur",
    "solarize": "solarize:Solarize",
    "chain": "chain:Chain",
}
