"""Finds the values that stand among labels for "no label", such as -1, -999 and `unknown`."""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Literal

import pyarrow as pa

from pretextlab.sources.columns.numbers import FORMULA_ERROR, numbers_among
from pretextlab.sources.tables.limits import MAX_NUMBERED_CLASSES

_NEVER_A_CLASS = re.compile(
    r"(un|not ?(yet )?)(label+ed|annotated)|no ?label|to ?label|unsup|nan|\\n|\?\?+"
)
# These are classes where the labels are the states of tasks.
_WORK_LEFT = re.compile(r"to ?do|tb[acd]|fixme")
_MAY_BE_A_CLASS = re.compile(
    r"un(known|k|assigned|classified|categori[sz]ed|defined|specified|rated|reviewed|set|sure)"
    r"|not (set|known|available|applicable|measured|rated|reviewed|assigned|given|done|yet)"
    r"|no (data|value|answer)|none|nil|null|missing|pending|blank|empty|skip(ped)?|n ?[ad]|xxx|\??"
)
_NINES = re.compile(r"-?9{2,}(\.9+)?|-9(\.9+)?")
# The share of the labels from which a negative code, such as -1, is taken for one unasked.
_NEARLY_ALL = 0.8
# A value is far if the gap before it is this many times the range of the others.
_FAR = 5
_MOST_CODES = 3
# Fewer different values say little about the range of a quantity.
_FEWEST_VALUES = 8

_Verdict = Literal["sure", "doubtful"]


@dataclass(frozen=True)
class Placeholders:
    sure: list[str]
    """Spellings that mean "no label"."""
    doubtful: list[str]
    """Spellings that may mean that, or be real labels. Only the user can tell."""


def find_placeholders(counts: Mapping[str, int], task: str | None = None) -> Placeholders:
    """Judge the spellings of a column of labels, from the number of rows that have each.

    `task` is classes, numbers, or None if that is not known.
    """
    values = dict(zip(counts, numbers_among(pa.array(counts, "string")).to_pylist(), strict=True))
    words = [text for text in counts if values[text] is None]
    sure = [
        text
        for text in words
        if _NEVER_A_CLASS.fullmatch(_bare(text)) or re.fullmatch(FORMULA_ERROR, text.lower())
    ]
    vague = [text for text in words if text not in sure and is_placeholder_word(text)]
    if "+" in counts:
        vague = [text for text in vague if text != "-"]
    classes = [counts[text] for text in words if text not in sure + vague and _bare(text) != "inf"]
    numbers: Counter[float] = Counter()
    for text, value in values.items():
        if value is not None:
            numbers[value] += counts[text]
    few = len(numbers) <= MAX_NUMBERED_CLASSES and all(value.is_integer() for value in numbers)
    verdicts = _among_words(numbers, classes) if classes else _among_numbers(numbers, few)
    sure += [text for text, value in values.items() if verdicts.get(value) == "sure"]
    doubtful = [text for text, value in values.items() if verdicts.get(value) == "doubtful"]

    count, others = sum(counts[text] for text in vague), [*classes, *numbers.values()]
    are_quantities = task == "numbers" or (task is None and not (classes or few))
    if are_quantities or (not others and _dominates(count, others)):
        sure += vague
    elif count > max(4, sum(others)) or _dominates(count, others):
        doubtful += vague
    else:
        doubtful += [text for text in vague if _WORK_LEFT.fullmatch(_bare(text))]
    return Placeholders(sure, doubtful)


def is_placeholder_word(text: str) -> bool:
    """Whether people write this where they have no value. That includes an empty cell."""
    patterns = (_NEVER_A_CLASS, _WORK_LEFT, _MAY_BE_A_CLASS)
    return any(pattern.fullmatch(_bare(text)) for pattern in patterns)


def is_placeholder_number(value: float) -> bool:
    """Whether it is -1, or all nines."""
    return value == -1 or bool(_NINES.fullmatch(f"{value:.12g}"))


def _bare(text: str) -> str:
    """The text in lower case, and without the punctuation of `<NA>`, `n/a`, `to-do` or a dash."""
    return " ".join(re.sub(r"[-\u2013\u2014_./#()<>]", " ", text.casefold()).split())


def _dominates(count: int, others: Collection[int]) -> bool:
    """Whether a value has clearly more rows than it would as one of even classes."""
    even, rows = 1 / max(2, 1 + len(others)), count + sum(others)
    by_chance = rows * even + 2.5 * math.sqrt(rows * even * (1 - even))
    return count > by_chance and count >= 1.5 * max(others, default=0)


def _among_words(numbers: Counter[float], classes: list[int]) -> dict[float | None, _Verdict]:
    """Judge the numbers among classes that have names. A lone one, or a code, stands out."""
    if not numbers:
        return {}
    (value, count), *others = numbers.most_common()
    if value < 0 and is_placeholder_number(value) and not others:
        return {value: "sure" if len(classes) > 1 else "doubtful"}
    stands_out = is_placeholder_number(value) or not others
    dominates = _dominates(count, classes + [size for _, size in others])
    return {value: "doubtful"} if stands_out and dominates else {}


def _among_numbers(numbers: Counter[float], few: bool) -> dict[float | None, _Verdict]:
    """Judge labels that are all numbers. If they are `few`, they may name classes."""
    distinct, found = sorted(numbers), dict[float | None, _Verdict]()
    # Codes lie below or above all real values. The largest such set is tried first.
    for low, high in sorted(product(range(_MOST_CODES + 1), repeat=2), key=sum, reverse=True):
        real = distinct[low : max(0, len(distinct) - high)]
        ends = [*distinct[:low], *distinct[low + len(real) :]]
        if len(real) > max(1, low + high):
            verdicts = {value: _outside(value, real, numbers, few, low == 1) for value in ends}
            if all(verdicts.values()):
                found = {value: verdict for value, verdict in verdicts.items() if verdict}
                break
    for value, count in numbers.most_common(1):
        others = [numbers[other] for other in distinct if other != value]
        on_a_scale = value == -1 and (
            distinct == [-1, 1] or (distinct[0] < -1 and len(distinct) < _FEWEST_VALUES)
        )
        is_spike = _dominates(count, others) and 3 * count > sum(others)
        if is_placeholder_number(value) and is_spike and not on_a_scale:
            found.setdefault(value, "doubtful" if others else "sure")
    return found


def _outside(
    value: float, real: list[float], numbers: Counter[float], few: bool, alone_below: bool
) -> _Verdict | None:
    """Judges a value that lies outside the sorted `real` ones. A 0 or a cap is real."""
    count, share = numbers[value], numbers[value] / numbers.total()
    ranges = max(real[0] - value, value - real[-1]) / (real[-1] - real[0])
    is_far = ranges > _FAR and len(real) >= _FEWEST_VALUES and value != 0
    is_nines = value != -1 and is_placeholder_number(value) and (count > 1 or abs(value) >= 999)
    only_negative = alone_below and value < 0 <= real[0] and value.is_integer()
    if is_far and (is_nines or (value < 0 and count > 2)) and (value < 0 or not few):
        return "sure"
    if only_negative and is_placeholder_number(value) and share >= _NEARLY_ALL:
        return "sure"
    if only_negative and few and (count > 2 or is_placeholder_number(value)):
        # A scale such as -1, 0, 1 has its negative end.
        others = [numbers[other] for other in real]
        return "doubtful" if -value != real[-1] or _dominates(count, others) else None
    recurs = count > 2 and (only_negative or (is_far and not few and share >= 0.05))
    return "doubtful" if recurs or (is_nines and ranges > 1) else None
