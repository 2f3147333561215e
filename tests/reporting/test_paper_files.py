"""table.tex, and the figures as PDF and SVG."""

import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pretextlab.evaluation.comparison import CurvePoint
from pretextlab.reporting.curve_tables import curve_table
from pretextlab.reporting.latex import latex_tables, latex_text
from pretextlab.reporting.opening import open_summary
from pretextlab.reporting.panels import save, titled_figure
from pretextlab.reporting.tables import TextTable

RELEASED = sorted((Path(__file__).parents[1] / "formats").rglob("summary.json"))
NAMES = [
    "a_b 50% R&D c:\\temp",
    "[first] #1 $x$ {a}} ~ ^^41 <|>",
    '*starred `q` "q" -- \\input{/none} \\end{table}',
    "Łódź Straße Dvořák Þórður Việt ψ ± -3 \N{MINUS SIGN}4 R²",
    "数据 данные 🙂 \x00\n\nend",
]


def point(name, n_labels, mean, metric="accuracy"):
    ends = mean - 0.02, mean + 0.03
    return CurvePoint(name, "learned", False, metric, n_labels, mean, 0.01, 5, None, *ends)


def test_scores_have_their_intervals_and_the_best_of_each_budget_is_bold():
    curves = [point("a", 10, 0.5), point("a", 40, 0.8), point("b", 10, 0.6), point("b", 40, 0.7)]
    lines = latex_tables([curve_table(curves, "accuracy", constant=0.9)]).splitlines()
    assert lines[lines.index(r"\midrule") + 1 :][:5] == [
        r"{a} & {50.0\%} & {\textbf{80.0\%}} \\[-3pt]",
        r"{} & {\scriptsize [48.0, 53.0]} & {\scriptsize [78.0, 83.0]} \\",
        r"{b} & {\textbf{60.0\%}} & {70.0\%} \\[-3pt]",
        r"{} & {\scriptsize [58.0, 63.0]} & {\scriptsize [68.0, 73.0]} \\",
        r"{the constant guess} & {90.0\%} & {90.0\%} \\",
    ]
    errors = curve_table([point("a", 10, 2.0, "mae"), point("b", 10, 1.0, "mae")], "mae")
    assert errors.styles == {(1, 1): "best"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a_b 5% R&D \\x", r"a\_b 5\% R\&D \textbackslash{}x"),
        ("-1.5 ± 2 [-.3, 1e-05] x-1 ---", r"$-$1.5 $\pm$ 2 [$-$.3, 1e-05] x-1 -{}-{}-"),
        ("Dvor\u030cák λ", r"Dvo\v{r}\'{a}k $\lambda$"),
        ("a数", r"a\ifdefined\Umathchar{}数\else(U+6570)\fi{}"),
    ],
)
def test_text_is_spelled_for_latex(text, expected):
    assert latex_text(text) == expected


@given(st.text("\\{}$&#%_^~ \nab"))
def test_no_special_character_is_left_bare(text):
    rest = re.sub(r"\\text[a-z]+\{\}|\\[{}$&#%_]", "", latex_text(text))
    assert set(rest) <= set(" ab")


def large_table():
    curves = [point(f"m{m}", n, (m + n) / 1000) for m in range(150) for n in range(1, 21)]
    return curve_table(curves, "accuracy")


def test_a_large_table_comes_in_pieces_that_lose_no_cell():
    text = latex_tables([large_table()])
    assert text.count(r"\scriptsize") == 150 * 20 and text.count(r"\textbf") == 20
    assert text.count(r"\begin{table}") == text.count("continued") + 1 > 10


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("packages", ["booktabs", "booktabs,graphicx"])
def test_the_tables_compile_with_any_names(tmp_path, packages):
    curves = [point(name, n, 0.1 * at) for at, name in enumerate(NAMES) for n in (10, 40)]
    codes = [*range(0x530), *range(0x1E00, 0x2270), 0xD800, 0xFEFF]
    letters = ["".join(map(chr, codes[at : at + 16])) for at in range(0, len(codes), 16)]
    tables = [
        curve_table(curves, "accuracy"),
        TextTable(" ".join(NAMES), NAMES, [NAMES], " ".join(NAMES)),
        TextTable("Letters", ["letters"], [[some] for some in letters]),
        large_table(),
        *(table for path in RELEASED for table in open_summary(path.parent).paper_tables()),
    ]
    (tmp_path / "table.tex").write_text(latex_tables(tables), encoding="utf-8")
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{{packages}}}"
        r"\begin{document}\listoftables\input{table}\end{document}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-draftmode", "paper"]
    for _ in range(2):  # The second reads the captions back.
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=300)
        log = done.stdout.decode(errors="replace")
        assert done.returncode == 0 and "Float too large" not in log, log[-2000:]
    assert "graphicx" not in packages or r"Overfull \hbox" not in log.partition("table.tex")[2]


def test_a_figure_is_a_pdf_and_an_svg_too_whose_text_stays_text(tmp_path):
    title, before = "$\\frac$ <b> & 5%_\x07", dict(matplotlib.rcParams.items())
    for name in ("first", "second"):
        save(titled_figure(title, 3, 2), tmp_path / f"{name}.png")
    assert title[:-1] in "".join(ElementTree.parse(tmp_path / "first.svg").getroot().itertext())
    pdf = (tmp_path / "first.pdf").read_bytes()
    assert pdf.startswith(b"%PDF") and b"/FontFile2" in pdf and b"/Type3" not in pdf
    for first in tmp_path.glob("first.*"):
        assert first.read_bytes() == first.with_stem("second").read_bytes()
    assert dict(matplotlib.rcParams.items()) == before
