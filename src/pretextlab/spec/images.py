"""Image sources, and the ways to cut an image into X1 and X2."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from pretextlab.spec.base import Part
from pretextlab.spec.tables import MISSING

Fraction = Annotated[float, Field(ge=0, le=1)]
Share = Annotated[float, Field(gt=0, lt=1)]


class ImageSource(Part):
    """What all image sources have in common."""

    path: Path | None = None
    """A folder, zip or tar of images, or a labels table that lies beside its images."""
    labels: Path | None = None
    """A table with one row per image. By default, the one table found among the images."""
    label: str | int | None = None
    """The table's column to predict: a name, or a position from 0."""
    second_label: str | int | None = None
    """A second column, which `label_comparison` sets against the first."""
    group: str | int | None = None
    """A column whose rows stay on one side of the split, such as a person or a patient."""
    task: Literal["classes", "numbers", "none"] | None = None
    """What the labels are; by default their values decide. `none` reads no labels at all."""
    size: int = Field(64, ge=4, le=1024)
    """The side in pixels of the square that each image is resized to."""
    resize: Literal["stretch", "crop"] = "stretch"
    """Stretch the whole image to a square, or keep its central square."""
    color: Literal["rgb", "grey"] = "rgb"
    """The channels that are stored, whatever the files hold."""
    train_lists: list[Path] = Field(default_factory=list)
    """Files whose lines start with the path of a training image."""
    test_lists: list[Path] = Field(default_factory=list)
    """Files whose lines start with the path of a test image."""
    test_fraction: Share = 0.2
    """The share of labelled images that is held out, where no list or folder gives the split."""
    max_pixels: int = Field(50_000_000, ge=1, le=170_000_000)
    """An image with more pixels than this is refused before it is decoded."""
    missing: tuple[str | int, ...] = MISSING
    """Values of the labels table that mean "no label"."""
    keep_case: bool = False
    """Whether `Cat` and `cat` are two classes."""
    separator: str | None = Field(None, min_length=1, max_length=1)
    """The labels table's separator, where the detected one is wrong."""
    skip_lines: int | None = Field(None, ge=0)
    """How many lines stand above the labels table."""
    encoding: str | None = None
    """The labels table's encoding, where the detected one is wrong."""
    decimal: Literal[".", ","] | None = None
    """The labels table's decimal mark, where its numbers leave it open."""


class Images(ImageSource):
    """Any set of images: with a labels table, in class folders, or without labels."""

    kind: Literal["images"] = "images"


class Yearbook(ImageSource):
    """The Yearbook portraits, downloaded unless `path` is given, or portraits that stand in."""

    kind: Literal["yearbook"] = "yearbook"


class Center(Part):
    """Predict the centre from the rim."""

    kind: Literal["center"] = "center"
    size: Share = 0.5
    """The side of the hidden centre, as a share of the image's side."""


class Half(Part):
    """Predict one half from the other."""

    kind: Literal["half"] = "half"
    hide: Literal["top", "bottom", "left", "right"] = "bottom"
    """The half that is X2."""


class Stripes(Part):
    """Predict every other row or column from the rest."""

    kind: Literal["stripes"] = "stripes"
    hide: Literal["odd_rows", "even_rows", "odd_columns", "even_columns"] = "odd_rows"
    """The lines that are X2, counted from 0."""


class Box(Part):
    """Predict a rectangle from what lies around it."""

    kind: Literal["box"] = "box"
    top: Fraction = 0.0
    """The upper edge, as a share of the height."""
    bottom: Fraction = 1.0
    """The lower edge, as a share of the height."""
    left: Fraction = 0.0
    """The left edge, as a share of the width."""
    right: Fraction = 1.0
    """The right edge, as a share of the width."""

    @model_validator(mode="after")
    def _has_an_inside(self) -> Self:
        if self.top >= self.bottom or self.left >= self.right:
            raise ValueError("a box needs top < bottom and left < right")
        return self


class RandomBlocks(Part):
    """Predict blocks that the seed picks. A context encoder trains on fresh ones every step."""

    kind: Literal["random_blocks"] = "random_blocks"
    grid: int = Field(8, ge=2)
    """The image is cut into this many blocks along each side."""
    fraction: Share = 0.25
    """The share of the blocks that is hidden."""


class Color(Part):
    """Predict the two colour channels (Cb and Cr) from the grey image."""

    kind: Literal["color"] = "color"


class Denoise(Part):
    """Predict the image from a noisy copy. Downstream, psi is given the clean image."""

    kind: Literal["denoise"] = "denoise"
    noise: float = Field(0.2, gt=0)
    """The standard deviation of the Gaussian noise, where white is 1."""


ImageViews = Center | Half | Stripes | Box | RandomBlocks | Color | Denoise
