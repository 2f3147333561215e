"""The rows that a user labels, in files that `source.labels` then reads back."""

from pretextlab.sources.sheets.rows import allowing_no_labels, chosen_rows
from pretextlab.sources.sheets.sheet import Sheet
from pretextlab.sources.sheets.writing import PREVIEW_SIDES, SUFFIXES, write_sheet

__all__ = ["PREVIEW_SIDES", "SUFFIXES", "Sheet", "allowing_no_labels", "chosen_rows", "write_sheet"]
