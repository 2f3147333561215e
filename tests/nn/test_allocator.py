import platform
import subprocess
import sys

import pytest

STEPS = """
from resource import RUSAGE_SELF, getrusage
from pretextlab.nn.allocator import warm_allocator

def faults_of_a_step():
    for _ in range(3):
        before = getrusage(RUSAGE_SELF).ru_minflt
        activations = [bytearray(2**20) for _ in range(40)]
        del activations
    return getrusage(RUSAGE_SELF).ru_minflt - before

cold = faults_of_a_step()
warm_allocator()
print(cold, faults_of_a_step())
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Other allocators differ.")
def test_a_step_reuses_the_pages_of_the_one_before(monkeypatch):
    # An earlier test's Dask nanny leaves this set, and glibc then adapts to nothing.
    monkeypatch.delenv("MALLOC_TRIM_THRESHOLD_", raising=False)
    cold, warm = map(int, subprocess.check_output([sys.executable, "-c", STEPS]).split())
    assert warm < cold / 10
