from pretextlab.pipeline.experiment.tracking import result_markdown
from pretextlab.pipeline.grid.benchmark_summary import write_benchmark
from pretextlab.spec.benchmark import load_benchmark
from pretextlab.store.runs import new_run, read_summary


def test_a_benchmark_whose_sets_all_failed_still_says_why(tmp_path):
    head = new_run("example") | {"folder": str(tmp_path / "run"), "repeat": ["benchmark"]}
    write_benchmark(None, head, load_benchmark("example"), {"wine": "It is sour."})
    summary = read_summary(tmp_path / "run")
    assert (summary["failures"], summary["results"]) == (["wine: It is sour."], [])
    assert result_markdown(summary) == "0 of 1 sets finished."
    assert "wine: It is sour." in (tmp_path / "run" / "report.html").read_text()
