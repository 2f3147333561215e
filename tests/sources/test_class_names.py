import pytest
from hypothesis import given
from hypothesis import strategies as st

from pretextlab.errors import InputError
from pretextlab.sources.class_names import given_classes, read_classes, spelt_as_labels, words_for

CLASSES = {"billing": None, "Straße": "roads, and: paths", "LOC:city": "a town"}
LINES = ["billing", "Straße: roads, and: paths", "LOC:city: a town"]


def read(folder, content):
    (folder / "classes.txt").write_bytes(content)
    return read_classes(folder / "classes.txt", "classes.txt")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n", " \r\n\r\n"])
def test_a_file_is_read_however_it_was_saved(tmp_path, encoding, end):
    assert read(tmp_path, end.join([*LINES, ""]).encode(encoding)) == CLASSES


def test_a_spreadsheets_quotes_are_no_part_of_a_name(tmp_path):
    assert read(tmp_path, b'"late, again: say ""when"""\nearly') == {
        "late, again": 'say "when"',
        "early": None,
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a\n\n: about nothing\n", "class at line 3 is empty"),
        (b"card_arrival\nfees\nCard arrival\n", "at line 3 repeats the one at line 1"),
        (b"billing, login\n", "only the class 'billing, login'"),
        (b"", "no class"),
    ],
)
def test_a_bad_file_gets_one_message(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a", " "], "position 1 is empty"),
        (["a", float("nan")], "position 1 is empty"),
        (["a", "b", "a"], "repeats the one at position 0"),
        ("ab", "Give a list"),
    ],
)
def test_bad_names_from_python_get_one_message(names, message):
    with pytest.raises(InputError, match=message):
        given_classes(names, "classes")


@given(st.lists(st.from_regex("[a-z]{1,6}( [a-z]{1,6})?", fullmatch=True), min_size=2, unique=True))
def test_the_labels_spelling_wins(names):
    labels = [name.upper().replace(" ", "_") for name in names[1:]]
    assert [*spelt_as_labels(dict.fromkeys(names), labels, "data")] == [names[0], *labels]
    with pytest.raises(InputError, match="not among the named classes: '7'"):
        spelt_as_labels(dict.fromkeys(names), [*labels, "7"], "data")


@pytest.mark.parametrize(
    ("classes", "words"),
    [
        ({"card_arrival": None, "top-up": "add money"}, ["card arrival", "top up: add money"]),
        ({"PlayMusic": None, "GetWeather": None}, ["Play Music", "Get Weather"]),
        ({"WordPress": None, "excel": None}, ["WordPress", "excel"]),
        ({"0": "sport", "B12": "politics"}, ["sport", "politics"]),
    ],
)
def test_a_model_reads_plain_words(classes, words):
    assert [*words_for(classes).values()] == words
