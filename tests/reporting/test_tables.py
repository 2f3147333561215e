import json
from pathlib import Path

from pretextlab.cli.results import print_summary
from pretextlab.reporting.diagnostic_tables import bound_table, dependence_table
from pretextlab.reporting.tables import main_tables
from pretextlab.store.runs import read_summary

DIAGNOSIS = {
    "features": "psi",
    "eps_ci_squared": 0.4,
    "interval": [0.3, 0.5],
    "beta": 0.5,
    "beta_rank": 2,
    "beta_needed_rank": 2,
    "dependence_term": 1.6,
}


def cells(**changes):
    summary = {"diagnostics": [DIAGNOSIS | changes]}
    return [*dependence_table(summary).rows[0][1:], *bound_table(summary).rows[0][1:]]


def test_a_diagnostic_is_a_number_only_where_the_data_supports_it():
    assert cells() == ["0.4", "0.3 to 0.5", "0.5", "1.6"]
    within_noise = cells(eps_ci_squared=-0.2, interval=[-0.9, 0.5], dependence_term=0.0)
    assert within_noise == ["not detected", "0 to 0.5", "0.5", "unknown"]
    assert cells(interval=[-0.1, 0.5], p_value=0.01)[0] == "unknown"
    assert cells(beta_rank=1) == ["0.4", "0.3 to 0.5", "unknown", "unknown"]


def test_methods_with_the_very_same_scores_are_one_row():
    point = {"role": "baseline", "uses_labels": False, "metric": "accuracy", "n_labels": 10}
    means = {"raw": 0.6, "whole": 0.6, "forest": 0.7}
    curves = [point | {"features": name, "mean": mean, "stderr": 0} for name, mean in means.items()]
    (table,) = main_tables({"data": {}, "curves": curves, "constant": {"accuracy": 0.5}})
    expected = [["raw = whole", "60.0%"], ["forest", "70.0%"], ["the constant guess", "50.0%"]]
    assert table.rows == expected


def test_the_summaries_of_release_0_1_still_show(capsys):
    stored = list((Path(__file__).parents[1] / "formats" / "v1").rglob("summary.json"))
    assert len(stored) > 2
    for path in stored:
        print_summary(read_summary(path.parent), as_json=False)
        shown = capsys.readouterr().out
        assert json.loads(path.read_text())["conclusion"] in shown
        assert "by number of labels" in shown
