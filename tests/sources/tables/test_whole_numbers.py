"""Labels that are whole numbers: the codes of classes, or quantities."""

import numpy as np
import pandas as pd
import pytest
from image_files import ingested as ingested_images
from image_files import pack, png
from table_files import by_row, ingested

from pretextlab.errors import InputError
from pretextlab.sources.dataset import LABEL

QUESTION = "`source.task: classes`.*`source.task: numbers`"
CODES = {
    "four digits": np.random.default_rng(0).choice(np.arange(1000, 9999), 30, replace=False),
    "in families": [group + n for group in range(1110, 9999, 930) for n in (1, 2, 3)],
    "from zero": np.arange(40),
    "in steps": np.arange(1010, 1310, 10),
}
QUANTITIES = {
    "counts": lambda random, n: random.negative_binomial(2, 0.02, n),
    "years": lambda random, n: random.integers(1900, 2020, n),
    "ages": lambda random, n: random.integers(18, 90, n),
    "prices": lambda random, n: np.round(random.lognormal(7, 0.6, n), -1) - 1,
    "capped": lambda random, n: np.minimum(100 * random.integers(150, 6000, n), 500_001),
}


def read(tmp_path, labels, name="label", x=None, **settings):
    x = np.random.default_rng(1).normal(size=len(labels)) if x is None else x
    frame = pd.DataFrame({"x": x, name: labels}).reindex(range(len(labels) + 3)).fillna({"x": 0})
    frame.to_csv(tmp_path / "data.csv", index=False)
    return list(by_row(ingested(tmp_path / "data.csv", label=name, **settings), LABEL).values())


@pytest.mark.parametrize("kind", CODES)
def test_codes_are_a_question_whose_answers_work(tmp_path, kind):
    labels = np.random.default_rng(2).choice(CODES[kind], 200)
    with pytest.raises(InputError, match=QUESTION):
        read(tmp_path, labels)
    assert sorted(read(tmp_path, labels, task="classes")) == sorted(map(str, labels))
    assert sorted(read(tmp_path, labels, task="numbers")) == sorted(labels)


@pytest.mark.parametrize("count", [8, 20, 30, 45, 80])
def test_a_few_codes_are_never_taken_for_quantities(tmp_path, count):
    for seed in range(5):
        labels = np.random.default_rng(seed).choice(CODES["four digits"], count)
        if len(set(labels)) > 20:
            with pytest.raises(InputError, match=QUESTION):
                read(tmp_path, labels)
        else:
            assert sorted(read(tmp_path, labels)) == sorted(map(str, labels))


@pytest.mark.parametrize("count", [20, 100, 2000])
@pytest.mark.parametrize("kind", QUANTITIES)
def test_quantities_stay_numbers(tmp_path, kind, count):
    labels = QUANTITIES[kind](np.random.default_rng(3), count)
    assert sorted(read(tmp_path, labels)) == sorted(labels)


def test_a_name_or_a_trend_in_the_inputs_shows_a_quantity(tmp_path):
    random = np.random.default_rng(4)
    labels = random.choice(CODES["from zero"], 200)
    assert sorted(read(tmp_path, labels, "unit_price")) == sorted(labels)
    assert sorted(read(tmp_path, labels, x=labels + random.normal(0, 10, 200))) == sorted(labels)
    with pytest.raises(InputError, match=QUESTION):
        read(tmp_path, labels, x=random.normal(size=40)[labels])
    with pytest.raises(InputError, match=QUESTION):
        read(tmp_path, QUANTITIES["ages"](random, 200), "ProductCode")


def test_numbered_folders_of_images_are_a_question(tmp_path):
    folder = pack(tmp_path / "in", {f"{n // 2:03}/{n}.png": png() for n in range(50)})
    with pytest.raises(InputError, match=QUESTION):
        ingested_images(folder, tmp_path / "out")
    assert (
        len(set(by_row(ingested_images(folder, tmp_path / "out", task="classes"), LABEL).values()))
        == 25
    )
