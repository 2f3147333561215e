"""Data that is unlike the training data is refused, and honest data is not."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris, load_wine
from sklearn.model_selection import KFold
from table_files import ingested

from pretextlab.errors import InputError
from pretextlab.sources.new_data import rows_of_objects


def customers(count, seed):
    random = np.random.default_rng(seed)
    label = random.random(count) < 0.15
    return pd.DataFrame(
        {
            "weight": random.normal(75, 12, count).round(1) + 15 * label,
            "score": random.normal(size=count),
            "share": random.uniform(0, 100, count),
            "spent": random.lognormal(3, 1.5, count).round(2) * np.where(label, 20, 1),
            "visits": random.poisson(0.3, count),
            "salary": random.integers(300, 4000, count),
            "rare": random.lognormal(size=count) * (random.random(count) < 0.05),
            "coded": np.where(random.random(count) < 0.1, -999, random.normal(5, 1, count)),
            "partner": np.where(label, np.nan, random.integers(20, 70, count)),
            "year": random.integers(2015, 2021, count),
            "city": random.choice(["Lyon", "Bonn", "Graz", "Porto"], count),
            "street": [f"s{number}" for number in random.zipf(1.3, count)],
            "day": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(random.integers(99, size=count), "D"),
            "wait": pd.to_timedelta(random.integers(60, 600, count), "s"),
            "label": label,
        }
    )


def info_of(frame, folder):
    frame.to_parquet(folder / "data.parquet", index=False)
    return ingested(folder / "data.parquet", test_fraction=0).info


@pytest.fixture(scope="module", params=[100, 5000])
def info(request, tmp_path_factory):
    return info_of(customers(request.param, 0), tmp_path_factory.mktemp("customers"))


NEW = customers(400, 1)


@pytest.mark.parametrize(
    ("column", "values", "said"),
    [
        ("weight", NEW["weight"] * 1000, "lie far from"),
        ("weight", NEW["weight"] * 2.54, "lie far from"),
        ("weight", NEW["weight"] / 1000, "the training values, which ran from about"),
        ("weight", NEW["weight"].where(NEW.index < 250, NEW["weight"] * 1000), "150 of 400"),
        ("weight", NEW["score"], "the order of the columns"),
        ("score", NEW["score"] * 100, "lie far from"),
        ("score", NEW["score"] / 1000, "far smaller"),
        ("share", NEW["share"] / 100, "far smaller"),
        ("spent", NEW["spent"] * 1000, "lie far from"),
        ("visits", NEW["visits"] * 60, "lie far from"),
        ("coded", NEW["coded"].where(NEW["coded"] < 0, NEW["coded"] * 100), "lie far from"),
        ("salary", NEW["salary"].map("{:,}".format).str.replace(",", "."), "between thousands"),
        ("wait", NEW["wait"].dt.total_seconds() * 1000, "lie far from"),
        ("weight", np.nan, "is empty in 400 of 400 rows"),
        ("city", "", "is empty"),
        ("day", "last week", "holds no date"),
        ("city", NEW["city"].str[:2], "none of the training data's categories"),
        ("city", NEW["city"].where(NEW.index < 80, "Oslo"), "320 of 400 values, such as 'oslo'"),
    ],
)
def test_a_mistake_is_refused_and_its_column_named(info, column, values, said, caplog):
    new = NEW.assign(**{column: values})
    with pytest.raises(InputError, match=rf"olumn '{column}'.*allow_shift=True") as refusal:
        rows_of_objects(new, info)
    assert said in str(refusal.value) and str(refusal.value).count("olumn '") == 1
    assert len(rows_of_objects(new, info, allow_shift=True)) == len(new)
    assert said in caplog.text


def honest_batches():
    later = NEW.assign(day=NEW["day"] + pd.Timedelta(days=4000), year=NEW["year"] + 10)
    yield from (NEW, later, NEW[NEW["label"]], NEW[~NEW["label"]], NEW[NEW["city"] == "Graz"])
    yield NEW[:1].assign(weight=75_000, city="Oslo", score=np.nan)
    yield from (NEW[start : start + 12] for start in range(0, 120, 12))
    for column in NEW:
        ordered = NEW.sort_values(column)
        yield from (ordered, ordered[:40], ordered[180:220], ordered[-40:])


def test_honest_batches_pass(info):
    for batch in honest_batches():
        assert len(rows_of_objects(batch, info)) == len(batch)


@pytest.mark.parametrize("order", ["weight", "spent", "city", "day", "label"])
def test_the_folds_of_a_sorted_file_pass(order, tmp_path):
    frame = customers(300, 2).drop(columns="partner").sort_values(order)
    for train, test in KFold(3).split(frame):
        assert len(rows_of_objects(frame.iloc[test], info_of(frame.iloc[train], tmp_path))) == 100


@pytest.mark.parametrize("load", [load_iris, load_wine])
def test_folds_with_a_class_that_the_training_rows_lack_pass(load, tmp_path):
    frame = load(as_frame=True).frame.rename(columns={"target": "label"})
    for train, test in KFold(3).split(frame):
        rows = rows_of_objects(frame.iloc[test], info_of(frame.iloc[train], tmp_path))
        assert len(rows) == len(test)


def test_a_sorted_column_in_a_far_other_unit_is_still_refused(tmp_path):
    info = info_of(customers(300, 2).sort_values("weight"), tmp_path)
    with pytest.raises(InputError, match="column 'weight'"):
        rows_of_objects(NEW.assign(weight=1000 * NEW["weight"]), info)
