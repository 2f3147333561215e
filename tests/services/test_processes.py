import subprocess
import sys

import psutil
from lab import eventually

from pretextlab.endpoints.process_tokens import find_process, is_gone, process_token
from pretextlab.execution.processes import stop_processes


def test_a_killed_process_is_gone_even_before_it_is_reaped():
    with subprocess.Popen(["sleep", "600"]) as process:
        token = process_token(process.pid)
        was_gone = is_gone(token)
        process.kill()
        assert eventually(lambda: is_gone(token), seconds=60)
    assert not was_gone
    assert is_gone(token)


def test_a_reused_pid_is_not_the_old_process():
    machine, pid, _ = process_token().rsplit("/", 2)
    assert find_process(process_token()) == psutil.Process()
    assert is_gone(f"{machine}/{pid}/1")


def test_another_machines_process_is_neither_found_nor_declared_gone():
    _, pid, started = process_token().rsplit("/", 2)
    assert find_process(f"elsewhere/{pid}/{started}") is None
    assert not is_gone(f"elsewhere/{pid}/{started}")


def test_a_process_that_ignores_the_request_to_end_is_killed():
    script = "import signal, time; signal.signal(15, signal.SIG_IGN); print(); time.sleep(600)"
    with subprocess.Popen([sys.executable, "-uc", script], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        stop_processes([psutil.Process(process.pid)], grace_seconds=0.1)
        assert process.wait(60) == -9


CHILD = """
import os, time
from pretextlab.execution.processes import ParentProcess, exit_with_parent
exit_with_parent()
parent = ParentProcess()
print("not a message")
for message in parent:
    parent.send((message, os.getpid()))
time.sleep(900)
"""
PARENT = """
import sys, time
from pretextlab.execution.processes import ChildProcess
child = ChildProcess("echo_child", {"PYTHONPATH": sys.argv[1]})
child.send("hello")
print(*next(iter(child)), flush=True)
time.sleep(900)
"""


def test_a_child_answers_its_parent_and_does_not_outlive_kill_9(tmp_path):
    (tmp_path / "echo_child.py").write_text(CHILD)
    command = [sys.executable, "-c", PARENT, tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as parent:
        try:
            answer, pid = parent.stdout.readline().split()
            child = process_token(int(pid))
        finally:
            parent.kill()
    assert answer == "hello"
    assert eventually(lambda: is_gone(child), seconds=60)
