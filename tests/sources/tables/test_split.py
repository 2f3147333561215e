import pytest
from table_files import ingested, people, saved

from pretextlab.errors import InputError


def with_column(name, value, count=120):
    header, *rows = people(count)
    return [[*header, name], *([*row, value(n)] for n, row in enumerate(rows))]


def column(dataset, split, name):
    return set(dataset.read(split)[name].to_pylist())


def test_the_seed_draws_a_share_of_the_labelled_rows(tmp_path):
    path = saved(tmp_path, people(120))
    first, again, other = (ingested(path, seed, test_fraction=0.2) for seed in (0, 0, 1))
    assert (first.count("train"), first.count("test")) == (102, 18)
    assert None not in column(first, "test", "@label")
    assert column(first, "test", "income") == column(again, "test", "income")
    assert column(first, "test", "income") != column(other, "test", "income")


def test_a_group_stays_on_one_side_even_without_its_labels(tmp_path):
    path = saved(tmp_path, with_column("author", lambda n: f"{'aA'[n % 2]}{n % 15}"))
    dataset = ingested(path, group="author")
    trained, tested = (column(dataset, split, "@group") for split in ("train", "test"))
    assert (len(trained), len(tested), trained & tested) == (11, 4, set())
    assert "Unlabelled rows on the test side dropped: 8." in dataset.info.warnings
    assert "author" not in dataset.info.inputs


def test_one_group_cannot_be_split(tmp_path):
    with pytest.raises(InputError, match="in one group"):
        ingested(saved(tmp_path, with_column("author", lambda n: "me")), group="author")


def test_a_split_column_is_obeyed_and_a_leaking_group_reported(tmp_path):
    path = saved(tmp_path, with_column("part", lambda n: ["train", "Dev", " TEST"][n // 40]))
    dataset = ingested(path, split="part", group="city")
    assert [dataset.count(side) for side in ("train", "validation", "test")] == [40, 40, 30]
    assert "3 groups have both training and test rows." in dataset.info.warnings


def test_an_unknown_split_is_refused(tmp_path):
    path = saved(tmp_path, with_column("part", lambda n: "tset" if n == 4 else "train"))
    with pytest.raises(InputError, match="line 6: the split column 'part' holds 'tset'"):
        ingested(path, split="part")


def test_a_latent_is_kept_beside_the_label(tmp_path):
    dataset = ingested(saved(tmp_path, with_column("stars", lambda n: n % 5)), latent="stars")
    assert column(dataset, "train", "@latent") == set("01234")
    assert dataset.info.label_names == {"@label": "label", "@latent": "stars"}
