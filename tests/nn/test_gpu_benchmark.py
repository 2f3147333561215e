"""The command for a GPU host, on the CPU, so that it works on the day that it meets a card."""

import pytest
import training_speed
from training_cases import cases

pytestmark = pytest.mark.slow

CASES = {(size, name): it for size in ("small", "reference") for name, it in cases(size).items()}


@pytest.mark.parametrize(("size", "name"), CASES)
def test_each_case_gives_the_same_loss_and_gradient_twice(size, name):
    case = CASES[size, name]
    assert training_speed.agrees_with_the_cpu(case.build, case.generate(4), training_speed.CPU)


def test_the_command_times_both_loops(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["training_speed.py", "--device", "cpu", "--only", "mlp"])
    with pytest.raises(SystemExit, match="0"):
        training_speed.main()
    name, plain, ours, ratio, checks = capsys.readouterr().out.splitlines()[-1].split()
    assert (name, checks) == ("mlp", "ok")
    assert float(ratio) == pytest.approx(float(ours) / float(plain), abs=0.01)
