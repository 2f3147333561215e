import errno

from pretextlab.errors import InputError, RunError, TransientError
from pretextlab.tasks.policy import is_transient


def test_only_faults_that_pass_are_retried():
    assert is_transient(TransientError()) and is_transient(ConnectionResetError())
    lasting = [InputError(), RunError(), OSError(errno.ENOSPC, "full"), KeyError(), MemoryError()]
    assert not any(map(is_transient, lasting))
