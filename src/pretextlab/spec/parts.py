"""The choices for each step of an experiment. A new source, view or learner is listed here."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from pretextlab.spec.base import Part
from pretextlab.spec.images import Images, ImageViews, Yearbook
from pretextlab.spec.kernels import Ace, KernelRidge, Rbf
from pretextlab.spec.networks import ContextEncoder, Mlp
from pretextlab.spec.tables import Arrays, Columns, Table, TwoViews
from pretextlab.spec.text import TextViews


class Sst(Part):
    """The binary task of the Stanford Sentiment Treebank, with the rating as the latent."""

    kind: Literal["sst"] = "sst"
    path: Path | None = None
    """The official zip, its unpacked trees or the stsa files. By default it is downloaded."""


class Digits(Part):
    """The 8 x 8 digits of scikit-learn: 1297 training and 500 test images."""

    kind: Literal["digits"] = "digits"


class Pairing(Part):
    """Which row gives X2 for each X1."""

    given: Literal["none", "label", "latent"] = "none"
    """`none`: the same row. Otherwise another row of that class, which uses all training labels."""
    pairs: int = Field(default=1_000_000, ge=2, le=2_000_000_000)
    """How many pairs are drawn, unless `given` is `none`."""


class Ridge(Part):
    """Linear ridge regression from X1 to X2, on Dask."""

    kind: Literal["ridge"] = "ridge"
    alphas: list[Annotated[float, Field(gt=0)]] | None = Field(default=None, min_length=1)
    """The penalties to choose from, on the summed squared error. By default `PretextRidge`'s."""
    selection: Literal["holdout", "loo"] = "holdout"
    """Choose alpha on held-out source rows, or by exact leave-one-out."""
    out_of_core: bool | None = None
    """Leave the rows on the Dask workers. By default, past 200,000 rows or 4 GB of pixels."""


Source = Annotated[Sst | Digits | Table | Arrays | Images | Yearbook, Field(discriminator="kind")]
Views = Annotated[TextViews | ImageViews | Columns | TwoViews, Field(discriminator="kind")]
Learner = Annotated[
    Ridge | Rbf | KernelRidge | Ace | Mlp | ContextEncoder, Field(discriminator="kind")
]
