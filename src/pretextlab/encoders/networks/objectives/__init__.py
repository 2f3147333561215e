"""Objectives: all that differs between self-supervised methods."""

BUILT_IN = {
    "simclr": "simclr:SimClr",
    "vicreg": "vicreg:VicReg",
    "spectral": "spectral:Spectral",
    "simsiam": "simsiam:SimSiam",
    "barlow_twins": "barlow_twins:BarlowTwins",
    "byol": "byol:Byol",
    "nnclr": "nnclr:NnClr",
    "dino": "dino:Dino",
    "mae": "mae:Mae",
}
