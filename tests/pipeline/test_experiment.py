import shutil

import pytest
from stepping import SMALL, Stepper, mean_of, write_treebank

from pretextlab.errors import InputError
from pretextlab.spec.loading import load_spec


@pytest.fixture
def run(tmp_path):
    write_treebank(tmp_path / "trees")

    def run(*overrides, data="trees", client=None):
        spec = load_spec("sst", data=str(tmp_path / data), overrides=[*SMALL, *overrides])
        return Stepper(spec, tmp_path / "store", client)

    return run


@pytest.mark.slow
def test_a_changed_setting_recomputes_only_what_depends_on_it(run, tmp_path):
    first = run()
    assert run().computed == set() and run().summary == first.summary
    evaluations = {"evaluate psi_exact", "evaluate psi_latent", "evaluate raw"}
    assert run("evaluation.draws=4").computed == evaluations
    changed = run("methods.psi_latent.pairing.pairs=4000").computed
    assert changed == {
        f"{step} psi_latent" for step in ("pair", "learn", "embed", "diagnose", "evaluate")
    }
    shutil.copytree(tmp_path / "trees", tmp_path / "moved")
    assert run(data="moved").computed == set()
    write_treebank(tmp_path / "moved", train=305)
    steps = [{title.split()[0] for title in one.computed} for one in (run(data="moved"), first)]
    assert steps[0] == steps[1]


@pytest.mark.slow
def test_a_deleted_entry_is_rebuilt_and_nothing_after_it(run):
    first = run()
    shutil.rmtree(first.workspace.store.folder(first.outcomes["psi_exact"].encoder.ref))
    again = run()
    assert again.computed == {"learn psi_exact"} and again.summary == first.summary


def test_the_summary_marks_pretexts_that_were_built_from_labels(run):
    summary = run().summary
    marks = {row["features"]: row["uses_labels"] for row in summary["curves"]}
    assert marks == {"raw": False, "psi_exact": True, "psi_latent": True}
    assert [row["conditioned_on"] for row in summary["diagnostics"]] == ["label", "latent"]
    assert mean_of(summary, "psi_exact", 10) > mean_of(summary, "raw", 10) + 0.1


@pytest.mark.slow
@pytest.mark.parametrize(
    "setting",
    [
        "learner={kind: kernel_ridge}",
        "learner={kind: ace}",
        "learner={kind: mlp, epochs: 20}",
        "learner.selection=loo",
        "head={kind: pcr}",
    ],
)
def test_every_way_to_learn_and_use_psi_is_open_to_a_spec(run, setting):
    summary = run(setting, "methods.psi_latent=null").summary
    assert mean_of(summary, "psi_exact", 40) > 0.8


@pytest.mark.slow
def test_rows_can_stay_on_the_workers(run):
    from pretextlab.execution.connection import connect

    with connect(None) as client:
        summary = run("learner.out_of_core=true", client=lambda: client).summary
    assert mean_of(summary, "psi_latent", 40) > 0.8


def test_impossible_requests_fail_before_psi_is_learned(run, tmp_path):
    with pytest.raises(InputError, match="asks for 999 labels, but there are 240"):
        run("evaluation.budgets=[10, 999]")
    with pytest.raises(InputError, match="needs image input"):
        run("views={kind: half}")
    lonely = write_treebank(tmp_path / "lonely", train=6)
    with pytest.raises(InputError, match="negative"):
        run("evaluation.budgets=[2]", "methods.psi_exact=null", data=lonely)
    assert not (tmp_path / "store" / "encoder").exists()
    assert not list((tmp_path / "store" / ".drafts").glob("*/*"))


@pytest.mark.slow
def test_figure_5_on_the_real_treebank(real_data, tmp_path):
    spec = load_spec("sst", data=str(real_data / "sst"), overrides=["evaluation.budgets=[10, 100]"])
    summary = Stepper(spec, tmp_path).summary
    assert [summary["data"][key] for key in ("train", "test", "features")] == [6920, 1821, 13848]
    assert mean_of(summary, "psi_exact", 10) >= 0.76
    assert mean_of(summary, "psi_exact", 100) >= 0.78
    assert mean_of(summary, "raw", 10) < 0.60
    exact, latent, neighbours = (row["interval"] for row in summary["diagnostics"])
    assert max(exact[0], latent[0]) < 0 < min(exact[1], latent[1], neighbours[0])


@pytest.mark.slow
def test_a_combined_psi_beats_the_whole_digit_without_labels(tmp_path):
    dropped = [f"methods.psi_{name}=null" for name in ("linear", "rbf", "linear_ci", "rbf_ci")]
    settings = [*dropped, "evaluation.budgets=[20]", "diagnostics.enabled=false"]
    summary = Stepper(load_spec("digits", overrides=settings), tmp_path).summary
    assert mean_of(summary, "psi_combined", 20) >= mean_of(summary, "whole", 20) + 0.04
    assert mean_of(summary, "psi_neighbours", 20) >= mean_of(summary, "whole", 20) + 0.1
    assert not any(row["uses_labels"] for row in summary["curves"])
