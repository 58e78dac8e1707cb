"""Runs Motorwatch with a trap that kills it in the middle of a sealing transaction.

    python sealing_trap.py TRAP serve ...

While the file TRAP exists, the next look of the sealing loop takes all that waits. The process then dies
after the step that the file names, and renames the file to TRAP.sprung as proof.
"""

import os
import signal
import sys
import threading
from pathlib import Path

from motorwatch.main import main
from motorwatch_cloud.series import layout, rollups, sealing

# The chunks are written, then the rollups, then the head's rows are deleted, and only then is it committed.
STEPS = {"rewrite": layout, "save": rollups, "sweep_head": layout}


def set_trap(trap):
    seal, here = sealing.seal, threading.local()

    def seal_eagerly(database, now, everything=False):
        here.deadly_step = trap.read_text() if trap.exists() else None
        return seal(database, now, everything or trap.exists())

    def deadly(name, step):
        def run(*arguments):
            result = step(*arguments)
            if getattr(here, "deadly_step", None) == name:
                trap.rename(trap.with_suffix(".sprung"))
                os.kill(os.getpid(), signal.SIGKILL)
            return result

        return run

    sealing.seal = seal_eagerly
    for name, module in STEPS.items():
        setattr(module, name, deadly(name, getattr(module, name)))


if __name__ == "__main__":
    set_trap(Path(sys.argv.pop(1)))
    main()
