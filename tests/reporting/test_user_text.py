import csv
from html.parser import HTMLParser

from stepping import Stepper, rated_sentences

from pretextlab.cli.terminal import plain
from pretextlab.reporting.tables import TextTable, write_csv
from pretextlab.spec.loading import load_spec

MARKUP = "<script>alert(1)</script>"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_report_is_self_contained_and_shows_markup_as_text(tmp_path):
    with (tmp_path / "$\\frac$ <b>.csv").open("w", newline="") as file:
        rows = [(f"{MARKUP} {' '.join(words)}", r > 2) for r, words in rated_sentences(80, 0)]
        csv.writer(file).writerows([("text", "label"), *rows])
    (tmp_path / "spec.yaml").write_text(
        f"note: {MARKUP} $\\x$\nsource: {{kind: table}}\nviews: {{kind: sentence}}\n"
        "evaluation: {budgets: [10], draws: 2}\n"
    )
    spec = load_spec(str(tmp_path / "spec.yaml"), data=file.name)
    summary = Stepper(spec, tmp_path / "store").publish(tmp_path / "run")
    page = Page((tmp_path / "run" / "report.html").read_text())
    assert not page.tags & {"script", "b"} and page.text.count(MARKUP) > 3
    assert page.links and all(link.startswith("data:image/png") for link in page.links)
    order = [
        summary["answer"],
        "by number of labels",
        summary["conclusion"],
        "Learning curves",
        "Diagnostics",
        "Sample views",
        "Repeat",
    ]
    assert sorted(order, key=page.text.index) == order


def test_a_spreadsheet_gets_no_formula_but_numbers_keep_their_sign(tmp_path):
    write_csv(tmp_path / "t.csv", [{"=a": "=1+1", "b": " @SUM(A1)", "c": -1.5}])
    assert (tmp_path / "t.csv").read_text().splitlines() == ["'=a,b,c", "'=1+1,' @SUM(A1),-1.5"]


def test_markdown_and_the_terminal_show_text_as_text():
    assert "\\[a\\](b) \\| \\<i\\>" in TextTable("t", ["h"], [["[a](b)\n| <i>"]]).markdown()
    assert plain("a\x1b[2Jb\n") == "a\\x1b[2Jb\n"
