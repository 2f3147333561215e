"""Objectives: all that differs between self-supervised methods."""

BUILT_IN = {
    "simclr": "simclr:SimClr",
    "vicreg": "vicreg:VicReg",
    "spectral": "spectral:Spectral",
    "simsiam": "simsiam:SimSiam",
}
