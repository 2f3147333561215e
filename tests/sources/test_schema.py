"""New data is read as the training data was, in whatever spelling it comes."""

import datetime
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from table_files import all_rows, csv_text, ingested, read_new_rows, saved, workbook

from pretextlab.errors import InputError
from pretextlab.sources.dataset import NAME
from pretextlab.sources.new_data import rows_of_objects
from pretextlab.sources.tables import read

ROWS = 60


def trained_on(folder, cells, separator=",", encoded="utf-8", **settings):
    """The description of a table whose column `a` repeats these cells."""
    order = np.random.default_rng(0).permutation(ROWS)
    rows = [[cells[n % len(cells)], n % 7, "xy"[n % 11 % 2]] for n in order]
    content = csv_text([["a", "b", "label"], *rows], separator).encode(encoded)
    return ingested(saved(folder, content), test_fraction=0, **settings).info


def new_cells(folder, cells, info, separator=",", encoded="utf-8"):
    content = csv_text([["a", "b"], *([cell, 1] for cell in cells)], separator).encode(encoded)
    rows = pa.concat_tables(read_new_rows(saved(folder, content, "new.csv"), info))
    return rows.drop_columns([NAME, "b"]).to_pydict()


@pytest.mark.parametrize(
    ("trained", "new"),
    [
        (["01234", "02139", "K1A"], ["1234", "2139.0", "k1a"]),
        (["1234", "2139", "K1A"], ["01234", "'02139", "K1A"]),
        (["007", "12", "0", "none"], ["7", "012", "0.0", "None"]),
        (["True", "False"], ["1", "0"]),
        (["True", "False"], ["1.0", "0.0"]),
        (["TRUE", "FALSE"], ["WAHR", "FALSCH"]),
        (["True", "False"], ["yes", "No"]),
        (["yes", "no"], ["TRUE", "0"]),
        (["1", "0"], ["True", "FALSE"]),
        (["None", "small"], ["", "small"]),
        (["1", "2", "more"], ["1.0", "2,0", "More"]),
        (["1.5", "2.25", "other"], ["1.50", "2,25", "other"]),
        (["123456789012", "x"], ["1.23456789012E+11", "x"]),
    ],
)
def test_a_category_is_the_same_in_any_spelling(tmp_path, trained, new):
    info = trained_on(tmp_path, trained)
    expected = new_cells(tmp_path, trained, info)
    assert new_cells(tmp_path, new, info) == expected
    assert len(set(expected["a"])) == len(trained)


def test_typed_values_are_the_categories_that_they_were_as_text(tmp_path):
    info = trained_on(tmp_path, ["01234", "True", "K1A"])
    expected = new_cells(tmp_path, ["01234", "True"], info)["a"]
    for values in ([1234, 1], [1234.0, 1.0], pd.array([1234, True], object)):
        found = rows_of_objects(pd.DataFrame({"a": values, "b": 1}), info)
        assert found["a"].to_pylist() == expected


@pytest.mark.parametrize("codes", [["01", "1", "001", "x"], ["3.1", "3.10", "x"]])
def test_codes_that_the_training_data_tells_apart_stay_apart(tmp_path, codes):
    assert new_cells(tmp_path, codes, trained_on(tmp_path, codes))["a"] == codes


def test_spellings_of_one_flag_within_the_training_data_are_one_category(tmp_path):
    info = trained_on(tmp_path, ["True", "1", "1.0", "FALSE", "0"])
    assert set(info.schema.columns[0].known) == {"0", "1"}


@pytest.mark.parametrize("new", ["utf-8", "utf-8-sig", "utf-16", "cp1252", "mac-roman"])
@pytest.mark.parametrize("old", [{"encoded": "cp1252", "encoding": "cp1252"}, {}], ids=str)
def test_an_encoding_belongs_to_its_file(tmp_path, old, new):
    info = trained_on(tmp_path, ["Köln", "Nîmes", "Lyon"], **old)
    assert new_cells(tmp_path, ["Nîmes"], info, encoded=new)["a"] == ["nîmes"]


def test_the_letters_of_the_training_texts_tell_a_code_page(tmp_path):
    info = trained_on(tmp_path, [f"Un crème brûlée pour la table {n} ce soir" for n in range(ROWS)])
    path = saved(tmp_path, "a\nUn brûlé\n".encode("cp1252"), "new.csv")
    assert next(read_new_rows(path, info))["a"].to_pylist() == ["Un brûlé"]


@pytest.mark.parametrize("separator", ["~", ",", ";"])
def test_a_separator_belongs_to_its_file(tmp_path, separator):
    content = csv_text([["a", "b", "label"], *([n / 4, n % 7, n % 2] for n in range(30))], "~")
    info = ingested(saved(tmp_path, content), separator="~").info
    assert new_cells(tmp_path, [0.5, 2], info, separator)["a"] == [0.5, 2]


def test_a_sheet_belongs_to_its_workbook(tmp_path):
    sheets = {"Log": [["x", "y", "z"]] * 9, "Empty": [], "New": [["a", "b"], [0.5, 1]]}
    path = saved(tmp_path, workbook(sheets), "new.xlsx")
    assert next(read_new_rows(path, trained_on(tmp_path, [0.5, 2])))["a"].to_pylist() == [0.5]


def test_a_decimal_mark_that_shows_late_holds_for_the_whole_file(tmp_path, monkeypatch):
    info = trained_on(tmp_path, [0.5, 1.25, 900, 2000])
    monkeypatch.setattr(read, "BATCH_ROWS", 2)
    assert new_cells(tmp_path, ["1.234", 7, 8, "0,5"], info, ";")["a"] == [1234, 7, 8, 0.5]


@pytest.mark.parametrize(
    ("trained", "cell", "value"),
    [
        ([f"{1 + n / 16}" for n in range(ROWS)], "1,234", 1.234),
        ([f"{900 + 16.5 * n}" for n in range(ROWS)], "1,234", 1234),
        ([f"{1 + n / 16}".replace(".", ",") for n in range(ROWS)], "1.234", 1.234),
        ([f"{900 + 16.5 * n}".replace(".", ",") for n in range(ROWS)], "1.234", 1234),
    ],
)
def test_the_training_values_tell_a_mark_that_the_file_does_not_show(
    tmp_path, trained, cell, value
):
    assert new_cells(tmp_path, [cell], trained_on(tmp_path, trained, ";"), ";")["a"] == [value]


@pytest.mark.parametrize(
    "error", ["#DIV/0!", "#VALUE!", "#NAME?", "#WERT!", "#NV", "####", "Err:502"]
)
def test_a_failed_formula_is_one_missing_cell(tmp_path, error):
    rows = [[f"A long note on the parcel number {n}", n / 4, n * n % 7, n % 2] for n in range(30)]
    rows[7][1] = error
    dataset = ingested(saved(tmp_path, [["note", "a", "b", "label"], *rows]), mixed=True)
    assert dataset.info.inputs == {"note": "text", "a": "number", "b": "number"}
    assert [row["a"] for row in all_rows(dataset)].count(None) == 1
    assert error in dataset.info.warnings[0]
    new = pd.DataFrame({"note": "A note", "a": [error, 2.5], "b": 1})
    assert rows_of_objects(new, dataset.info)["a"].to_pylist() == [None, 2.5]


def test_a_failed_formula_is_no_label(tmp_path):
    rows = [[n * n % 7, "#REF!" if n == 3 else n % 2] for n in range(30)]
    dataset = ingested(saved(tmp_path, [["a", "label"], *rows]))
    assert {row["@label"] for row in all_rows(dataset)} == {"0", "1", None}


def test_a_word_among_numbers_costs_a_text_only_that_column(tmp_path):
    rows = [[f"A long note on the parcel number {n}", n / 4, n * n % 7, n % 2] for n in range(30)]
    rows[7][1] = "broken"
    info = ingested(saved(tmp_path, [["note", "a", "b", "label"], *rows]), mixed=True).info
    assert list(info.inputs) == ["note", "b"]
    assert "line 9: column 'a' holds 'broken' among numbers" in info.warnings[0]


TIMES = pd.Series(
    pd.Timestamp("2023-01-01")
    + pd.to_timedelta(np.random.default_rng(0).integers(800 * 1440, size=ROWS), "min")
)
DATE_SPELLINGS = [
    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%dT%H:%M:%S.000",
    "%Y/%m/%d %H:%M",
    "%d/%m/%Y %H:%M",
    "%m/%d/%Y %I:%M %p",
    "%d-%m-%y %H:%M",
    "%d.%m.%Y, %H:%M:%S",
    "%d %b %Y %H:%M",
    "%a, %d %b %Y %H:%M:%S GMT",
    "%A, %B %d, %Y %I:%M:%S %p",
]


def calendar_of(times):
    """By pandas, as the independent reference."""
    angles = 2 * np.pi * (times - times.dt.normalize()).dt.total_seconds() / 86400
    return {
        "a (time)": pytest.approx(list((times - pd.Timestamp(0)).dt.total_seconds() / 86400)),
        "a (month)": list(times.dt.month_name().str[:3].str.lower()),
        "a (day)": list(times.dt.day),
        "a (weekday)": list(times.dt.day_name().str[:3].str.lower()),
        "a (weekend)": list(times.dt.day_of_week >= 5),
        "a (hour sine)": pytest.approx(list(np.sin(angles)), abs=1e-9),
        "a (hour cosine)": pytest.approx(list(np.cos(angles)), abs=1e-9),
    }


@pytest.mark.parametrize("spelling", DATE_SPELLINGS)
def test_dates_become_calendar_features_in_any_spelling(tmp_path, spelling):
    info = trained_on(tmp_path, list(TIMES.dt.strftime(spelling)))
    for new in (spelling, *DATE_SPELLINGS[3:5]):
        assert new_cells(tmp_path, TIMES.dt.strftime(new), info) == calendar_of(TIMES)
    typed = rows_of_objects(pd.DataFrame({"a": TIMES, "b": 1}), info)
    assert typed.drop_columns("b").to_pydict() == calendar_of(TIMES)


def test_a_date_may_come_back_as_a_number(tmp_path):
    info, seconds = trained_on(tmp_path, list(TIMES)), (TIMES - pd.Timestamp(0)).dt.total_seconds()
    for numbers in (seconds / 86400 + 25569, seconds.astype(int), 1000 * seconds.astype(int)):
        assert new_cells(tmp_path, numbers, info) == calendar_of(TIMES)
    days = TIMES.dt.normalize()
    assert new_cells(tmp_path, days.dt.strftime("%Y%m%d"), info) == calendar_of(days)


@pytest.mark.parametrize("form", ["parquet", "csv", "dates"])
def test_times_with_a_zone_are_told_by_the_clocks_of_the_training_data(tmp_path, form):
    zone = "Asia/Tokyo" if form == "csv" else "America/New_York"
    times = TIMES.dt.tz_localize("UTC").dt.tz_convert(zone)
    frame = pd.DataFrame({"a": times.dt.date if form == "dates" else times, "b": 1})
    path = tmp_path / "data"
    frame.to_csv(path, index=False) if form == "csv" else frame.to_parquet(path)
    info, local = ingested(path).info, times.dt.tz_localize(None)
    expected = calendar_of(local)["a (weekday)"]
    assert ("a (hour sine)" in info.inputs) == (form != "dates")
    for new in [times, local] if form == "dates" else [times.dt.tz_convert("UTC"), times, local]:
        assert new_cells(tmp_path, new, info)["a (weekday)"] == expected
        assert rows_of_objects(frame.assign(a=new), info)["a (weekday)"].to_pylist() == expected


def test_an_order_of_day_and_month_that_nothing_shows_is_not_guessed(tmp_path):
    cells = ["03/04/2024", "05/06/2024", "01/02/2024"]
    with pytest.raises(InputError, match=r"line 2: column 'a' holds .*`source\.date_order`"):
        trained_on(tmp_path, cells)
    for order, month in (("day_first", "apr"), ("month_first", "mar")):
        info = trained_on(tmp_path, cells, date_order=order)
        assert new_cells(tmp_path, cells[:1], info)["a (month)"] == [month]
    with pytest.raises(InputError, match=r"line 2: column 'a' holds '03/04/2024'.*YYYY-MM-DD"):
        new_cells(tmp_path, cells, trained_on(tmp_path, list(TIMES)))


def test_an_order_that_shows_late_holds_for_the_whole_file(tmp_path, monkeypatch):
    info = trained_on(tmp_path, list(TIMES.dt.strftime("%d/%m/%Y")))
    monkeypatch.setattr(read, "BATCH_ROWS", 1)
    assert new_cells(tmp_path, ["03/04/2024", "03/13/2024"], info)["a (month)"] == ["mar", "mar"]


def test_a_cell_that_is_no_date_is_missing_and_named(tmp_path):
    info = trained_on(tmp_path, [*TIMES[:-1], "never"])
    assert "hold no date, such as 'never'" in info.warnings[0]
    found = new_cells(tmp_path, ["never", "2023-02-30", "", "2024-02-29"], info)
    assert found["a (weekday)"] == [None, None, None, "thu"]


@pytest.mark.parametrize(
    "cells", [["1.2.10", "2.1.11"], ["5m", "10m"], ["1980s", "1990s"], ["2D", "3D"], ["1:2", "3:4"]]
)
def test_versions_and_sizes_are_neither_dates_nor_durations(tmp_path, cells):
    assert trained_on(tmp_path, cells).inputs["a"] == "category"


DAYS = pd.Series(pd.date_range("2022-01-01", periods=900))
RANDOM_LABELS = np.random.default_rng(0).integers(2, size=len(DAYS))


def date_inputs(folder, days, labels, *, split=None, **settings):
    frame = pd.DataFrame({"a": days, "b": np.sin(range(len(days))), "label": labels})
    frame.assign(**{} if split is None else {"side": split}).to_csv(folder / "a.csv", index=False)
    info = ingested(folder / "a.csv", split=None if split is None else "side", **settings).info
    assert ("dates that are constant" in " ".join(info.warnings)) == (len(info.inputs) == 1)
    return info.schema.features_of("a")


@pytest.mark.parametrize("labels", [RANDOM_LABELS, np.sort(RANDOM_LABELS), np.arange(900) / 7])
@pytest.mark.parametrize("days", [DAYS, DAYS[::-1].values, DAYS[DAYS.index // 300 * 300].values])
def test_a_date_that_only_mirrors_the_files_order_stays_out(tmp_path, days, labels):
    assert date_inputs(tmp_path, days, labels) == []


def test_a_date_that_only_mirrors_the_split_or_is_constant_stays_out(tmp_path):
    days = DAYS.sample(frac=1, random_state=0).reset_index(drop=True)
    split = np.where(days > "2024-01-01", "test", "train")
    assert "a (time)" in date_inputs(tmp_path, days, RANDOM_LABELS)
    assert date_inputs(tmp_path, days, RANDOM_LABELS, split=split) == []
    assert date_inputs(tmp_path, [DAYS[0]] * 900, RANDOM_LABELS) == []


def test_a_sorted_date_keeps_the_cycle_that_the_label_follows_or_all_if_asked(tmp_path):
    busy = (DAYS.dt.day_of_week >= 5).where(DAYS.index % 23 == 0)
    assert date_inputs(tmp_path, DAYS, busy) == ["a (weekday)", "a (weekend)"]
    assert "a (time)" in date_inputs(tmp_path, DAYS, busy, types={"a": "date"})


@pytest.mark.parametrize(
    ("spelt", "seconds"),
    [
        ("1:30:00", 5400),
        ("26:00:01.5", 93601.5),
        ("01:30", 5400),
        ("1:30 PM", 48600),
        ("12:05 am", 300),
        ("-0:30:00", -1800),
        ("2 days 01:00:00", 176400),
        ("1 day, 0:00:05", 86405),
        ("-1 days +23:00:00", -3600),
        ("P1DT1H30M0S", 91800),
        ("1h 30m", 5400),
        ("90 min", 5400),
        ("1,5 hours", 5400),
        ("3 days", 259200),
    ],
)
def test_a_duration_is_a_number(tmp_path, spelt, seconds):
    info = trained_on(tmp_path, [spelt, "0:00:01"])
    assert info.inputs["a"] == "number"
    assert new_cells(tmp_path, [spelt, "NA"], info)["a"] == [seconds, None]


@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
def test_typed_durations_are_seconds_in_any_unit(tmp_path, unit):
    spans = pd.to_timedelta(np.arange(ROWS) * 37 % 60, "min").as_unit(unit)
    pd.DataFrame({"a": spans, "b": 1}).to_parquet(tmp_path / "data.parquet")
    dataset = ingested(tmp_path / "data.parquet")
    assert dataset.read("train")["a"].to_pylist() == list(spans.total_seconds())
    assert new_cells(tmp_path, spans, dataset.info)["a"] == list(spans.total_seconds())


def test_a_workbooks_dates_and_durations(tmp_path):
    spans = [datetime.timedelta(hours=5 * n % 31) for n in range(ROWS)]
    rows = [["a", "b"], *zip(TIMES, spans, strict=True)]
    found = ingested(saved(tmp_path, workbook({"Data": rows}), "data.xlsx")).read("train")
    assert found.select(list(calendar_of(TIMES))).to_pydict() == calendar_of(TIMES)
    assert found["b"].to_pylist() == [span.total_seconds() for span in spans]


def test_a_schema_holds_no_value_of_a_single_row(tmp_path):
    values = np.random.default_rng(0).lognormal(size=ROWS).round(6)
    rows = [[value, "ab"[n % 2] if n else "zq"] for n, value in enumerate(values)]
    dataset = ingested(saved(tmp_path, [["a", "b"], *rows, *[rows[0]] * 4]))
    stored = json.dumps(json.loads((dataset.folder / "dataset.json").read_text())["schema"])
    assert '"usual": {' in stored and '"known": ["b", "a"]' in stored
    assert not any(f"{value:.4f}"[:-1] in stored for value in values[values > 0.1])
