import pytest
from table_files import all_rows, by_row, csv_text, ingested, people, reviews, saved

from pretextlab.errors import InputError


@pytest.mark.parametrize("rows", [people(), reviews()], ids=["table", "text"])
@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("title", ["", "Exported from the lab's sheet\n\n"])
def test_a_header_is_detected_when_columns_go_by_position(tmp_path, rows, header, title):
    path = saved(tmp_path, title + csv_text(rows if header else rows[1:]))
    dataset = ingested(path, label=len(rows[0]) - 1)
    assert len(all_rows(dataset)) == len(rows) - 1
    assert ("with a header" if header else "no header") in dataset.info.notes[0]


def test_a_first_row_that_could_be_either_is_not_guessed(tmp_path):
    path = saved(tmp_path, [[f"a{n}", f"b{n}", f"c{n}"] for n in range(8)])
    with pytest.raises(InputError, match=r"line 1 could be a header or a row.*source\.header"):
        ingested(path, label=2)
    assert len(all_rows(ingested(path, label=2, header=False))) == 8


def test_a_file_of_one_column_is_not_said_to_have_a_separator(tmp_path):
    dataset = ingested(saved(tmp_path, [["text"], *(row[:1] for row in reviews()[1:])]))
    assert dataset.info.notes[0].endswith("one column, with a header.")


def test_a_header_of_positions_is_a_header(tmp_path):
    rows = [[0, 1, 2], *([n % 5, n * n % 7, n % 2] for n in range(12))]
    assert len(all_rows(ingested(saved(tmp_path, rows), label=2))) == 12


def test_names_ignore_case_and_stray_spaces(tmp_path):
    path = saved(tmp_path, [[" Review  Text", "LABEL "], *reviews()[1:]])
    assert list(ingested(path, text="review_text").info.inputs) == ["Review Text"]


@pytest.mark.parametrize("prefix", ["", "__label__"])
def test_label_text_lines_keep_their_commas(tmp_path, prefix):
    lines = "".join(f"{prefix}{n % 2} well , that was film {n}\n" for n in range(12))
    rows = all_rows(ingested(saved(tmp_path, lines, "train.txt")))
    assert {"text": "well , that was film 3", "@label": "1"} in rows
    assert len(rows) == 12


def test_label_text_lines_may_have_a_header(tmp_path):
    lines = "label text\n" + "".join(f"{n % 2} that was film {n}\n" for n in range(12))
    assert len(all_rows(ingested(saved(tmp_path, lines, "train.txt")))) == 12


def test_numbers_aligned_with_blanks(tmp_path):
    lines = "".join(f"{n * 1.5:6} {n * n % 7:4}   {n % 2}\n" for n in range(12))
    assert {"0": 4.5, "1": 2.0, "@label": "1"} in all_rows(
        ingested(saved(tmp_path, lines), label=2)
    )


def test_decimal_commas_are_not_separators(tmp_path):
    lines = "".join(f"{n},5;{n % 3},25;{n % 2}\n" for n in range(12))
    assert {"0": 3.5, "1": 0.25, "@label": "1"} in all_rows(
        ingested(saved(tmp_path, lines), label=2)
    )


def test_an_unknown_column_lists_the_known_ones(tmp_path):
    with pytest.raises(InputError, match=r"no column 'class'.*'id', 'age', 'income'"):
        ingested(saved(tmp_path, people()), label="class")


def test_two_columns_of_the_label_s_name_are_refused(tmp_path):
    with pytest.raises(InputError, match="several columns called 'label'"):
        ingested(saved(tmp_path, [[*row, row[-1]] for row in people()]))


def test_trec_as_it_stands(real_data, tmp_path):
    (tmp_path / "train.csv").symlink_to(real_data / "trec/trec_train.csv")
    test = str(real_data / "trec/trec_test.csv")
    dataset = ingested(tmp_path / "train.csv", label="0", test=test, label_before=":")
    assert (dataset.count("train"), dataset.count("test")) == (5452, 500)
    labels = {row["@label"] for row in all_rows(dataset)}
    assert labels == {"ABBR", "DESC", "ENTY", "HUM", "LOC", "NUM"}


@pytest.mark.parametrize("broken", ["\nStarts with a break", "Two lines,\nof one text"])
def test_a_line_break_in_a_csv_of_one_column_parts_no_row(tmp_path, broken):
    texts = [text for text, _ in reviews()]
    texts[5] = broken
    found = by_row(ingested(saved(tmp_path, [[text] for text in texts])), "text")
    in_order = [found[row] for row in sorted(found)]
    assert [it.split() for it in in_order] == [it.split() for it in texts[1:]]
