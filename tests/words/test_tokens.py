import re
from itertools import pairwise
from unittest.mock import patch

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pretextlab.words.tokens import tokenise


def split(texts):
    tokens = tokenise(texts if not isinstance(texts, list) else pa.array(texts, pa.string()))
    return [tokens.words[start:stop].to_pylist() for start, stop in pairwise(tokens.starts)]


@given(st.lists(st.text("abZ09_ \t\n\x00\xa0.,-'éÑжΩ½€😀", max_size=30), max_size=6))
def test_spaced_scripts_follow_the_regular_expression(texts):
    assert split(texts) == [re.findall(r"\w+|[^\w\s]+", text.lower()) for text in texts]


@given(st.lists(st.text(st.characters(codec="utf-8"), max_size=20), max_size=5))
def test_any_text_gives_valid_tokens_that_ignore_their_neighbours(texts):
    tokenise(pa.array(texts, pa.string())).words.validate(full=True)
    assert split(texts) == [split([text])[0] for text in texts]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Cafe\u0301 CAFÉ", ["café", "café"]),
        ("हिन्दी भाषा।", ["हिन्दी", "भाषा", "।"]),
        ("كَتَبَ الولد", ["كَتَبَ", "الولد"]),
        ("می\u200cروم", ["می\u200cروم"]),
        ("我爱NLP。𠀋𠀋", ["我", "爱", "nlp", "。", "𠀋", "𠀋"]),
        ("ねこが", ["ね", "こ", "が"]),
        ("ที่นี่", ["ที่", "นี่"]),
        ("한국어 공부", ["한국어", "공부"]),
        ("\ufeffa\u200bb ❤\ufe0f", ["a", "b", "❤\ufe0f"]),
    ],
)
def test_other_scripts(text, tokens):
    assert split([text]) == [tokens]


def test_missing_sliced_and_chunked_texts():
    texts = pa.chunked_array([["skipped", "A b", None], [], ["", "c"]])[1:]
    assert split(texts) == [["a", "b"], [], [], ["c"]]
    assert split(pa.array(["x", "y z"])[1:]) == [["y", "z"]]


@given(st.lists(st.text(st.characters(codec="utf-8"), max_size=20), max_size=5))
def test_the_loop_gives_the_same_tokens_compiled_and_not(texts):
    found = []
    for is_compiled in (False, True):
        with patch("pretextlab.words.tokens.is_worth_loading", return_value=is_compiled):
            found.append(split(texts))
    assert found[0] == found[1]
