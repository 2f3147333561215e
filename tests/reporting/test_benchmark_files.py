import csv
import re

import pytest
from benchmark_results import result

from pretextlab.reporting.benchmark import BenchmarkSummary, as_markdown, write_tables
from pretextlab.reporting.benchmark_figure import gains_figure
from pretextlab.reporting.benchmark_tables import block_sentences, table_blocks
from pretextlab.reporting.latex import latex_tables
from pretextlab.reporting.page import write_report
from pretextlab.reporting.panels import save
from pretextlab.store.runs import new_run

NAME = "=1+1 <b>|x|</b> $\\frac$ & 50%\n\\input{f}_#"


def two_sets(name="first"):
    return [
        result(name, "base", 0.5),
        result(name, "psi_a", 0.6, 0.1),
        result("second", "base", 0.8),
        result("second", "psi_a", 0.79, -0.01),
    ]


def test_the_table_holds_scores_differences_wins_and_ranks():
    assert as_markdown(two_sets()).splitlines()[2:12] == [
        r"| Set | base | psi\_a |",
        "| --- | ---: | ---: |",
        "| first | 50.0 ± 2.0 | **60.0 ± 2.0** |",
        "| *vs base* |  | +10.0 ± 2.0 |",
        "| second | **80.0 ± 2.0** | 79.0 ± 2.0 |",
        "| *vs base* |  | -1.0 ± 2.0 |",
        "| Mean | 65.0 ± 1.4 | **69.5 ± 1.4** |",
        "| *vs the strongest* | +0.0 ± 0.0 | +4.5 ± 1.4 |",
        "| Wins/ties/losses | 0/2/0 | 1/1/0 |",
        "| Mean rank | **1.50** | **1.50** |",
    ]
    assert block_sentences(two_sets()) == [
        "Tables, 5 labels a class: psi_a against each set's strongest baseline: "
        "+4.5 ± 1.4 points of accuracy (1 won, 1 tied, 0 lost)."
    ]


def test_a_name_stays_text_in_csv(tmp_path):
    write_tables(tmp_path, two_sets(NAME))
    with (tmp_path / "table.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert rows[1]["set"] == f"'{NAME}"
    assert float(rows[3]["difference_low"]) == pytest.approx(-0.03)
    assert (rows[-1]["set"], rows[-1]["wins"], rows[-1]["mean_rank"]) == ("", "1", "1.5")


def test_a_name_stays_text_in_markdown():
    line = as_markdown(two_sets(NAME)).splitlines()[4]
    _, name, *numbers, _ = re.split(r"(?<!\\)\|", line)
    assert len(numbers) == 2 and not set(re.sub(r"\\.", "", name)) & set("<>$&_#")
    assert re.sub(r"\\(.)", r"\1", name).split() == NAME.split()


def test_a_name_stays_text_in_latex():
    text = latex_tables([block.full_table() for block in table_blocks(two_sets(NAME))])
    (line,) = [line for line in text.splitlines() if "1+1" in line]
    assert line.split("} & {")[0] == (
        r"{\parbox[b]{20em}{\raggedright\strut "
        r"=1+1 \textless{}b\textgreater{}\textbar{}x\textbar{}\textless{}/b\textgreater{} "
        r"\$\textbackslash{}frac\$ \& 50\% \textbackslash{}input\{f\}\_\#}"
    )


def test_a_name_stays_text_in_the_page_and_the_figure(tmp_path):
    results = two_sets(NAME)
    save(gains_figure(results), tmp_path / "gains.png")
    empty = {key: [] for key in ("notes", "warnings", "sets", "standings", "curves")}
    texts = {"answer": NAME, "conclusion": NAME, "repeat": [NAME], "failures": [NAME]}
    summary = BenchmarkSummary(
        **new_run("b"), **empty, **texts, data={"title": ""}, figures=["gains.png"], results=results
    )
    write_report(tmp_path, summary, NAME)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    # The answer, two tables, the failure, the command and the settings.
    assert "<b>" not in page and page.count("&lt;b&gt;") == 6
    assert '<td class="win"><bdi>+10.0 ± 2.0' in page and '<tr class="total">' in page


def test_in_the_figure_a_lower_error_lies_to_the_right():
    results = [result("a", "base", 4.0, metric="mae"), result("a", "psi", 3.0, -1.0, "mae")]
    (panel,) = gains_figure(results).axes
    assert [line.get_xdata()[0] for line in panel.lines if line.get_marker() == "o"] == [25]
