"""The Yearbook portraits of Ginosar et al. (2015), whose labels are in their paths."""

import re
from typing import NamedTuple

from pretextlab.sources.dataset import GROUP, LABEL, SECOND_LABEL
from pretextlab.sources.download import RemoteFile
from pretextlab.sources.images.catalog import Catalog
from pretextlab.sources.tables.names import listing

_ARCHIVE = "faces_aligned_small_mirrored_co_aligned_cropped_cleaned.tar.gz"
YEARBOOK = RemoteFile(
    url=f"https://www.dropbox.com/s/ubjjoo0b2wz4vgz/{_ARCHIVE}?dl=1",
    file_name=_ARCHIVE,
    checksum="md5:ab853c17ca6630c191457ff1fb16c1a4",
)
# YEAR_State_City_School_ and then anything.
_NAME = re.compile(r"((1[89]\d\d|20\d\d)_[^_]+_[^_]+_[^_]+)_.+")
_GENDERS = {"f": "F", "women": "F", "m": "M", "men": "M"}


class Portrait(NamedTuple):
    year: float
    gender: str | None
    book: str


def parse_name(name: str) -> Portrait | None:
    *folders, file = name.split("/")
    found = _NAME.fullmatch(file)
    if found is None:
        return None
    return Portrait(
        float(found[2]), _GENDERS.get(folders[-1].lower()) if folders else None, found[1]
    )


def from_yearbook_names(names: list[str]) -> Catalog | None:
    """None unless most of the images are named as Yearbook's are."""
    portraits = {name: portrait for name in names if (portrait := parse_name(name))}
    if len(portraits) <= len(names) / 2:
        return None
    catalog = Catalog("Yearbook", list(portraits))
    catalog.add(LABEL, "year", {name: each.year for name, each in portraits.items()})
    catalog.add(SECOND_LABEL, "gender", {name: each.gender for name, each in portraits.items()})
    catalog.add(GROUP, "yearbook", {name: each.book for name, each in portraits.items()})
    if others := [name for name in names if name not in portraits]:
        catalog.warnings.append(
            f"{len(others)} images were left out, as their names are not "
            f"YEAR_State_City_School_NUMBER: {listing(others, 5)}."
        )
    return catalog
