import pytest

from pretextlab.errors import InputError
from pretextlab.home import home, store_url


def mode(path):
    return path.stat().st_mode & 0o7777


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PRETEXTLAB_HOME", str(tmp_path / "below" / "home"))
    monkeypatch.delenv("PRETEXTLAB_STORE", raising=False)
    return tmp_path / "below" / "home"


def test_a_new_home_is_its_owners_alone(folder):
    assert mode(home()) == 0o700


@pytest.mark.parametrize("use", [home, store_url])
def test_an_open_home_is_closed_at_its_next_use_and_keeps_its_files(folder, use):
    (folder / "runs").mkdir(parents=True)
    folder.chmod(0o755)
    use()
    assert mode(folder) == 0o700
    assert (folder / "runs").is_dir()


def test_a_folder_that_is_everybodys_is_refused_and_left_alone(folder):
    folder.mkdir(parents=True)
    folder.chmod(0o1777)
    with pytest.raises(InputError, match="PRETEXTLAB_HOME"):
        home()
    assert mode(folder) == 0o1777


def test_a_home_that_cannot_be_made_fails_only_those_who_write_there(folder):
    folder.parent.touch()
    assert home() == folder


def test_a_new_store_is_private_and_one_that_was_made_to_share_stays_so(tmp_path, monkeypatch):
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared").chmod(0o2770)
    for name, expected in (("new", 0o700), ("shared", 0o2770)):
        monkeypatch.setenv("PRETEXTLAB_STORE", str(tmp_path / name))
        assert store_url() == str(tmp_path / name)
        assert mode(tmp_path / name) == expected
