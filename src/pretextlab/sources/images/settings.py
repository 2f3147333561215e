"""The settings that all image sources share."""

from typing import Literal

from pydantic import Field

from pretextlab.sources.base import PathOrUrl, Reader, TagSeparator
from pretextlab.sources.columns.numbers import MISSING


class ImageSettings(Reader):
    """Where a set of images and its labels are, and how they are read."""

    version = Reader.version + 2
    pieces_share_files = False

    path: PathOrUrl | None = None
    """A folder, zip, tar or Parquet file of images, or a labels table beside its images."""
    image: str | int | None = None
    """The column of a Parquet file that holds the images. By default the first that does."""
    labels: list[PathOrUrl] | PathOrUrl | None = None
    """Tables of labels, with a row for each image. By default, the one table among the images."""
    key: str | None = None
    """The table's column that names the images. By default it is found by its content."""
    label: str | int | None = None
    """The table's column to predict: a name, or a position from 0."""
    second_label: str | int | None = None
    """A second column to predict, which `label_comparison` compares with the first."""
    group: str | int | None = None
    """A column whose rows stay on one side of the split, such as a person or a patient."""
    split: str | int | None = None
    """The column that says `train` or `test`. By default the one called `split`."""
    task: Literal["classes", "numbers", "tags", "none"] | None = None
    """What the labels are; by default their values decide. `none` reads no labels at all."""
    tag_separator: TagSeparator = None
    """What parts the tags in a cell, or a list of such marks. By default it is detected."""
    size: int = Field(64, ge=4, le=1024)
    """The side in pixels of the square that each image is resized to."""
    resize: Literal["stretch", "crop"] = "stretch"
    """Stretch the whole image to a square, or keep its central square."""
    color: Literal["rgb", "grey"] = "rgb"
    """Whether the images are stored in colour or in grey, whatever the files hold."""
    train_lists: list[PathOrUrl] = Field(default_factory=list)
    """Files whose lines start with the path of a training image."""
    test_lists: list[PathOrUrl] = Field(default_factory=list)
    """Files whose lines start with the path of a test image."""
    test_fraction: float = Field(0.2, ge=0, lt=1)
    """The share of labelled images (at most 50,000) that is tested if the data has no split."""
    max_pixels: int = Field(50_000_000, ge=1, le=170_000_000)
    """An image with more pixels than this is refused before it is decoded."""
    missing: tuple[str | int | float, ...] = MISSING
    """Values of the labels table that mean "missing", besides an empty cell."""
    missing_labels: tuple[str | int | float, ...] | None = None
    """All labels that mean "no label". By default those of `missing`, and clear placeholders."""
    keep_case: bool = False
    """Whether `Cat` and `cat` are two classes or tags."""
    check_spelling: bool = True
    """Stop at a rare label that looks like a frequent one mistyped."""
    separator: str | None = Field(None, min_length=1, max_length=1)
    """The labels table's separator, where the detected one is wrong."""
    skip_lines: int | None = Field(None, ge=0)
    """How many lines stand above the labels table."""
    encoding: str | None = None
    """The labels table's encoding, where the detected one is wrong."""
    decimal: Literal[".", ","] | None = None
    """The labels table's decimal mark, where a value such as 1,234 could be read either way."""
