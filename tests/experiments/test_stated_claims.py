"""A spec's claims, from the YAML to every place where their verdicts are shown."""

import html
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from stepping import SMALL, write_treebank
from sweeping import BANDWIDTH, rings, spec_on, swept
from tiny_runs import image_source

import pretextlab
from pretextlab.cli.results import print_run
from pretextlab.spec.loading import load_spec
from pretextlab.spec.sweep import load_sweep
from pretextlab.store.runs import find_run

QUICK = [*SMALL, "evaluation.budgets=[10, 40, all]", "diagnostics.enabled=false"]
STUDY = ["repeats=30", "d1=20", "d2=12", "n1=500", "n2=150", "n1_values=[100, 500]"]
STUDY += ["n2_values=[50, 400]", "k_values=[2, 6]", "leaks=[0, 0.5]"]


@pytest.fixture(scope="module")
def treebank(tmp_path_factory):
    return str(write_treebank(tmp_path_factory.mktemp("treebank")))


def on_sst(treebank, *overrides, mlflow=False):
    return pretextlab.run("sst", data=treebank, overrides=[*QUICK, *overrides], mlflow=mlflow)


def by_name(summary):
    return {claim["name"]: claim for claim in summary["claims"]}


@pytest.mark.slow
def test_verdicts_come_from_the_run_and_are_shown_and_repeated(treebank, capsys):
    mine = "{says: '<b>Words</b> win & lead', method: raw, beats: psi_exact, at: [10, 10]}"
    summary = on_sst(treebank, f"claims.mine={mine}").summary
    claims, folder = by_name(summary), Path(summary["folder"])
    assert claims.keys() == {*load_spec("sst").claims, "mine"}
    assert claims["exact_beats_words"]["verdict"] == "holds"
    assert claims["mine"]["verdict"] == "fails"
    (paired,) = (
        one
        for one in summary["differences"]
        if [one[key] for key in ("features", "against", "metric", "n_labels")]
        == ["psi_exact", "raw", "accuracy", 10]
    )
    assert claims["mine"]["interval"] == pytest.approx([-end for end in paired["interval"][::-1]])
    assert claims["exact_beats_words"]["made_for"] and not claims["mine"]["made_for"]

    print_run(find_run(summary["id"]), False)
    report = (folder / "report.html").read_text()
    assert "<b>Words" not in report
    for shown in (capsys.readouterr().out, html.unescape(report)):
        assert '"<b>Words</b> win & lead" does not hold here' in shown
        assert "other data than Stanford Sentiment Treebank with its 1821 test rows" in shown
    again = pretextlab.run(str(folder / "spec.yaml"), mlflow=False).summary
    assert again["claims"] == json.loads((folder / "summary.json").read_text())["claims"]


@pytest.mark.parametrize(
    ("change", "left", "why"),
    [
        ("methods.psi_latent=null", "exact", "there is no method psi_latent"),
        ("pairing.given=latent", "latent", 'methods.psi_exact.pairing.given is not "label"'),
    ],
)
def test_a_claim_is_not_tested_on_a_method_that_is_gone_or_changed(treebank, change, left, why):
    summary = on_sst(treebank, change, "claims.latent_gains_most_with_few=null").summary
    assert all(name.startswith(left) and "beats_latent" not in name for name in by_name(summary))
    assert f"{left}_beats_words" in by_name(summary)
    (note,) = (note for note in summary["notes"] if "exact_beats_latent" in note)
    assert why in note and "latent_gains" not in note


def test_the_papers_claims_are_not_tested_on_another_source_and_can_be_removed():
    changes = ["source={kind: digits}", "views={kind: half}", "methods.psi_latent=null", *QUICK]
    summary = pretextlab.run("sst", overrides=changes, mlflow=False).summary
    assert summary["claims"] == [] and any('is not "sst"' in note for note in summary["notes"])
    assert load_spec("sst", overrides=["claims=null"]).claims == {}


@pytest.mark.parametrize(("first", "verdict"), [("light", "holds"), ("noise", "fails")])
@pytest.mark.slow
def test_two_labels_are_compared_at_unit_variance(tmp_path, first, verdict):
    """The light is what the rim and the centre share. The noise is a number of a smaller scale."""
    random = np.random.default_rng(0)
    light = random.uniform(50, 200, 400)
    images = (light[:, None, None, None] + random.normal(0, 10, (400, 8, 8, 3))).astype(np.uint8)
    source = image_source(path := tmp_path / "images.parquet", images, light, test=100)
    pd.read_parquet(path).assign(light=light, noise=random.normal(0, 0.01, 400)).to_parquet(path)
    (second,) = {"light", "noise"} - {first}
    stated = {"says": "easier", "method": "psi", "beats_second_label": True}
    spec = {
        "source": source | {"label": first, "second_label": second},
        "views": {"kind": "center"},
        "methods": {"psi": {}},
        "evaluation": {"budgets": [50, "all"], "draws": 3},
        "label_comparison": "psi",
        "claims": {name: stated | {"metric": name} for name in ("mse", "eps_ci_squared")},
    }
    claims = by_name(pretextlab.run(spec, mlflow=False).summary)
    assert [claim["verdict"] for claim in claims.values()] == [verdict, verdict]
    assert abs(claims["mse"]["estimate"]) == pytest.approx(1, abs=0.4)


@pytest.mark.slow
def test_a_study_is_judged_by_its_own_repeats():
    gone = "claims.gone={says: gone, method: psi, beats: nothing}"
    changes = [*(f"study.{setting}" for setting in STUDY), gone]
    summary = pretextlab.run("simulation", overrides=changes, mlflow=False).summary
    claims = by_name(summary)
    assert claims.keys() == load_spec("simulation").claims.keys()
    assert "the study has no nothing against n2" in summary["notes"][0]
    assert claims["pcr_helps"]["verdict"] == claims["risk_grows_with_k"]["verdict"] == "holds"
    repeats = pd.read_csv(Path(summary["folder"], "repeats.csv"), index_col=[0, 1, 3, 2])
    curves = repeats.sort_index().loc["mixture", "n2"]
    reference = stats.ttest_rel(curves.loc["psi_pcr"].mean(), curves.loc["psi"].mean())
    assert claims["pcr_helps"]["interval"] == pytest.approx(reference.confidence_interval())


def test_a_sweep_tests_a_claim_at_each_point_and_counts_the_verdicts(tmp_path):
    claims = {"helps": {"says": "psi helps", "method": "psi", "beats": "raw"}}
    spec = spec_on(rings(), tmp_path, claims=claims)
    summary = swept(tmp_path, spec, grid={BANDWIDTH: [1, 0.001]}, score_on_test="all")
    verdicts = [point.summary.claims[0].verdict for point in summary.points]
    assert verdicts == ["holds", "undecided"]
    said = '"psi helps", at 2 points (test scores): holds at 1, fails at 0, undecided at 1.'
    assert said in summary.overview().remarks
    assert "holds (" in Path(summary.folder, "report.html").read_text()


@pytest.mark.parametrize(
    ("keys", "remedy"),
    [
        ("", "nothing is claimed"),
        ("beats: raw", "cannot beat itself"),
        ("beats: whole, at: [100, 10]", "Swap the two"),
        ("within: [0, 1], every: true", "`every` needs `beats`"),
        ("beats_second_label: true", "mse or eps_ci_squared"),
        ("beats: whole, metric: eps_ci_squared, at: [1, 2]", "one number"),
    ],
)
def test_a_claim_that_cannot_be_tested_is_refused_with_its_remedy(keys, remedy):
    with pytest.raises(pretextlab.InputError, match=f"at claims.mine.*{remedy}"):
        load_spec("digits", overrides=[f"claims.mine={{says: so, method: raw, {keys}}}"])


def test_the_sst_sweep_and_the_yearbook_specs_state_claims_about_their_own_methods():
    specs = [load_spec(name) for name in ("sst", "yearbook-small", "yearbook-paper")]
    for spec in [*specs, *(point.spec for point in load_sweep("sst-pairs")[1])]:
        named = {name for claim in spec.claims.values() for name in (claim.method, claim.beats)}
        assert spec.claims and named <= {*spec.methods, None}
