import re
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from pretextlab.cli.main import app
from pretextlab.spec.loading import load_spec
from pretextlab.spec.recipes import recipes_for
from pretextlab.spec.sweep import load_sweep

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("data/*.md")]


def test_the_spec_page_matches_the_models():
    check = [sys.executable, ROOT / "docs" / "spec_reference.py", "--check"]
    assert subprocess.run(check).returncode == 0


def test_the_methods_page_has_the_weights_of_the_default_blends():
    page = (ROOT / "docs/concepts/methods.md").read_text()
    for modality in ("text", "table", "vectors", "image"):
        for model in (None, "a/model"):
            recipes = recipes_for(modality, model).items()
            weights = ", ".join(f"`{name}` {it.weight:.0%}" for name, it in recipes if it.weight)
            assert f"| {weights} |" in page


def test_the_examples_of_the_spec_page_load(tmp_path):
    spec, sweep = re.findall(
        r"```yaml\n(.*?)```", (ROOT / "docs/reference/spec.md").read_text(), re.S
    )
    (tmp_path / "spec.yaml").write_text(spec)
    (tmp_path / "sweep.yaml").write_text(sweep)
    assert "psi_halves" in load_spec(str(tmp_path / "spec.yaml")).methods
    assert len(load_sweep(str(tmp_path / "sweep.yaml"))[1]) == 12


def test_the_examples_of_the_sweep_page_load(tmp_path):
    examples = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/how-to/sweep.md").read_text(), re.S)
    for example, count in zip(examples, (12, 6), strict=True):
        (tmp_path / "sweep.yaml").write_text(example)
        points = load_sweep(str(tmp_path / "sweep.yaml"))[1]
        assert [point.spec.source.kind for point in points] == ["digits"] * count


def test_the_command_line_page_has_every_command_and_option():
    page = (ROOT / "docs/reference/commands.md").read_text()
    for name, command in get_command(app).commands.items():
        options = [option for one in command.params for option in one.opts if option[0] == "-"]
        assert [word for word in (f"pretextlab {name}", *options) if f"`{word}" not in page] == []


def test_the_manuals_index_lists_every_page():
    index = (ROOT / "docs" / "README.md").read_text()
    pages = [page.relative_to(ROOT / "docs") for page in ROOT.glob("docs/*/*.md")]
    assert pages and [page for page in pages if f"({page})" not in index] == []


def test_the_pages_that_messages_and_comments_name_exist():
    files = [path for name in ("src", "flows", "deployments") for path in (ROOT / name).rglob("*")]
    texts = [path.read_text() for path in files if path.suffix in (".py", ".yaml")]
    named = {page for text in texts for page in re.findall(r"docs/[\w/-]+\.md", text)}
    assert named and [page for page in named if not (ROOT / page).exists()] == []


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)


@pytest.mark.parametrize("name", ["concepts/methods", "how-to/networks", "results/paper"])
def test_the_example_specs_load(name, tmp_path):
    examples = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / f"{name}.md").read_text(), re.S)
    assert examples
    for example in examples:
        (tmp_path / "spec.yaml").write_text(example)
        assert load_spec(str(tmp_path / "spec.yaml")).exportable
