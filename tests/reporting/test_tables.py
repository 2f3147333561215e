import json
from pathlib import Path

import pytest

from pretextlab.cli.results import print_run
from pretextlab.errors import InputError
from pretextlab.evaluation.comparison import CurvePoint
from pretextlab.reporting.curve_tables import curve_table
from pretextlab.reporting.diagnostic_tables import bound_table, dependence_table
from pretextlab.reporting.opening import open_summary
from pretextlab.reporting.results import PretextDiagnosis

FORMATS = Path(__file__).parents[1] / "formats"
RELEASED = sorted(path.parent for path in FORMATS.rglob("summary.json"))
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
    found = [PretextDiagnosis(**DIAGNOSIS | changes)]
    return [*dependence_table(found).rows[0][1:], *bound_table(found).rows[0][1:]]


def test_a_diagnostic_is_a_number_only_where_the_data_supports_it():
    assert cells() == ["0.4", "0.3 to 0.5", "0.5", "1.6"]
    within_noise = cells(eps_ci_squared=-0.2, interval=[-0.9, 0.5], dependence_term=0.0)
    assert within_noise == ["not detected", "0 to 0.5", "0.5", "unknown"]
    assert cells(interval=[-0.1, 0.5], p_value=0.01)[0] == "unknown"
    assert cells(beta_rank=1) == ["0.4", "0.3 to 0.5", "unknown", "unknown"]


def test_methods_with_the_very_same_scores_are_one_row():
    curves = [
        CurvePoint(name, "baseline", False, "accuracy", 10, mean, 0, 2, None, None, None)
        for name, mean in {"raw": 0.6, "whole": 0.6, "forest": 0.7}.items()
    ]
    table = curve_table(curves, "accuracy", constant=0.5)
    expected = [["raw = whole", "60.0%"], ["forest", "70.0%"], ["the constant guess", "50.0%"]]
    assert table.rows == expected


def holds(whole, part):
    """Whether `whole` has every value of `part`, and perhaps more keys."""
    if isinstance(part, dict):
        return all(holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return all(holds(*pair) for pair in zip(whole, part, strict=True))
    return whole == part


@pytest.mark.parametrize("folder", RELEASED, ids=lambda folder: str(folder.relative_to(FORMATS)))
def test_the_summaries_of_releases_open_whole_and_show(folder, capsys):
    stored = json.loads((folder / "summary.json").read_text()) | {"folder": str(folder)}
    assert holds(print_run(folder, as_json=False).as_json(), stored)
    shown = capsys.readouterr().out
    assert shown.startswith(stored["conclusion"]) and str(folder) in shown
    assert "by number of labels" in shown or {"estimate", "standings"} & set(stored)
    print_run(folder, as_json=True)
    assert json.loads(capsys.readouterr().out) == stored


def test_a_summary_that_lacks_a_key_gets_one_message(tmp_path):
    stored = json.loads((FORMATS / "v2/runs/arrays/summary.json").read_text())
    del stored["gains"][0]["verdict"]
    (tmp_path / "summary.json").write_text(json.dumps(stored))
    with pytest.raises(InputError, match="Run its spec again"):
        open_summary(tmp_path)
