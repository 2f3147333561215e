"""`python dying.py SIGNAL N ARGUMENTS` is `pretextlab ARGUMENTS`, signalled in its Nth new step.

The signal comes when the step has written its files, but before they are published.
"""

import os
import signal
import sys

from pretextlab.cli.main import main
from pretextlab.store import runs, store

sent, left = signal.Signals[sys.argv.pop(1)], int(sys.argv.pop(1))
# On one core the steps run one at a time, so that those before the Nth are published.
os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])


def dying(write):
    def counted(folder, *arguments):
        global left
        is_draft = ".drafts" in folder.parts
        left -= is_draft
        if is_draft and left == 0:
            step = folder.parent.name if write is manifest_writer else "publish"
            print(f"\ndied in {step}", file=sys.stderr, flush=True)
            os.kill(os.getpid(), sent)
        return write(folder, *arguments)

    return counted


manifest_writer = store.write_manifest
store.write_manifest = dying(store.write_manifest)
runs.save_summary = dying(runs.save_summary)
main()
