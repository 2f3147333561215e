import sys

from pretextlab.parts import code
from pretextlab.parts.kept_code import SourceFile, folders_with_code, keep


def test_the_originals_are_taken_until_one_changes_or_goes(tmp_path):
    run, original = tmp_path / "run", tmp_path / "mine.py"
    original.write_text("A = 1")
    keep([], run)
    assert not run.exists() and folders_with_code(run) == []
    keep([SourceFile(tmp_path, "mine.py", b"A = 1")], run)
    assert folders_with_code(run) == [tmp_path]
    original.write_text("A = 2")
    assert folders_with_code(run) == [run / "code"]
    original.unlink()
    assert folders_with_code(run) == [run / "code"]
    assert (run / "code/mine.py").read_text() == "A = 1"


def test_the_latest_folder_gives_a_module_unless_it_is_on_the_users_path(
    tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(code, "_folders", [])
    project, run = tmp_path / "project", tmp_path / "run"
    project.mkdir()
    (project / "kept_example.py").write_text("A = 'edited'")
    keep([SourceFile(project, "kept_example.py", b"A = 'kept'")], run)
    for folder, expected in [(project, "edited"), (run, "kept"), (project, "edited")]:
        code.search_in([folder])
        assert expected == code.import_current("kept_example").A
    assert not caplog.text

    (installed := tmp_path / "installed").mkdir()
    (installed / "kept_example.py").write_text("A = 'installed'")
    sys.path[:] = [str(installed), *(one for one in sys.path if not one.startswith(str(tmp_path)))]
    code.search_in([run])
    assert code.import_current("kept_example").A == "installed"
    assert f"put {run / 'code'} first in PYTHONPATH" in caplog.text
