import json
from pathlib import Path

import numpy as np
import pytest
from advising import topical_texts
from lab import Lab
from PIL import Image
from table_files import csv_text, noisy_classes, numeric_table, saved

from pretextlab.api.advise import AdviceDict
from pretextlab.pipeline.advice.candidates import method_of
from pretextlab.spec.loading import load_spec

pytestmark = pytest.mark.slow


def test_advise_on_text_prints_one_object_and_writes_the_winner(tmp_path):
    path = saved(tmp_path, csv_text(topical_texts(1000), "\t"), "my notes.csv")
    done = Lab(tmp_path / "home").run("advise", path.name, "--label", 0, "--budget", 10, "--json")
    assert done.returncode == 0, done.stderr
    advice = json.loads(done.stdout)
    assert (advice["data"]["rows"], advice["data"]["labelled"]) == (1000, 200)
    assert (advice["verdict"], advice["labels_used"]) == ("helps", 200)
    best = advice["candidates"][0]
    assert 0 < best["gain_interval"][0] < best["gain"] < best["gain_interval"][1]
    assert sum(c["chance_best"] for c in advice["candidates"]) == pytest.approx(1)
    assert advice["spec"] == str(tmp_path / "my_notes-advised.yaml")
    assert load_spec(advice["spec"]).methods["psi"].features == method_of(best["method"]).features
    released = Path(__file__).parents[1] / "formats/v1/advised/texts.json"
    old = json.loads(released.read_text())
    for key in ("data", "with_more_labels"):
        assert set(old[key] or ()) <= set(advice[key])
    assert set(old) - set(advice) == {"whole", "guessing"}
    assert set(old["candidates"][0]) <= set(best) and set(advice) == set(AdviceDict.__annotations__)

    shown = Lab(tmp_path / "home").run("runs", advice["id"]).stdout
    assert shown.startswith(advice["answer"]) and f"pretextlab run {advice['spec']}" in shown
    folder = Path(advice["folder"])
    assert (folder / "spec.yaml").read_text() == Path(advice["spec"]).read_text()
    assert best["name"] in (folder / "report.html").read_text()

    (elsewhere := tmp_path / "elsewhere").mkdir()
    again = Lab(tmp_path / "home").run(*advice["repeat"], "--json", cwd=elsewhere)
    assert json.loads(again.stdout)["candidates"] == advice["candidates"]


def test_bad_input_exits_with_2_and_one_message(tmp_path):
    path = saved(tmp_path, numeric_table(*noisy_classes(40, 2)))
    done = Lab(tmp_path / "home").run("advise", path, "--label", "class")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith(f"Error: {path} has no column 'class'")
    assert done.stderr.count("\n") == 1


def test_init_knows_a_folder_of_images(tmp_path):
    random = np.random.default_rng(0)
    for number in range(12):
        folder = tmp_path / "photos" / ["cat", "dog"][number % 2]
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(random.integers(256, size=(9, 9), dtype=np.uint8)).save(
            folder / f"{number}.png"
        )
    done = Lab(tmp_path / "home").run("init", "photos", "--set", "source.size=8")
    assert done.returncode == 0, done.stderr
    spec = load_spec(str(saved(tmp_path, done.stdout, "photos.yaml")))
    assert (spec.source.kind, spec.source.size, spec.exportable) == ("images", 8, ["psi"])


def test_the_spec_from_init_runs_as_it_stands_from_another_folder(lab, tmp_path):
    saved(tmp_path, [["topic", "body"], *topical_texts(240)], "notes.csv")
    spec = lab.run("init", "notes.csv", "--label", "topic", "--text", "body", cwd=tmp_path).stdout
    done = lab.run("run", saved(tmp_path, spec, "specs/notes.yaml"), "--json")
    assert done.returncode == 0, done.stderr
    curves = json.loads(done.stdout)["curves"]
    assert {point["features"] for point in curves} >= {"whole", "tfidf", "psi"}
    assert not any(point["uses_labels"] for point in curves)


def test_the_deployment_leaves_a_ranking_and_a_spec(lab, tmp_path):
    path = saved(tmp_path, numeric_table(*noisy_classes(120, 2)), "deployed.csv")
    done = lab.prefect(
        "deployment", "run", "advise/custom", "-p", f"data={path}", "-p", "label=2", "--watch",
        "--watch-interval", 1,
    )  # fmt: skip
    assert done.returncode == 0, done.stdout + done.stderr
    assert load_spec(str(lab.home / "advice" / "deployed-advised.yaml")).source.path == str(path)
    assert "combined_groups" in lab.api("GET", "/artifacts/advice/latest")["data"]
    runs = lab.api("POST", "/flow_runs/filter", {})
    (run,) = [one for one in runs if one["parameters"].get("data") == str(path)]
    assert run["name"].startswith("deployed-") and run["tags"] == ["deployed"]
