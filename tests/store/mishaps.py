"""Writers that die, race or run out of room: `python -m store.mishaps NAME FOLDER SWAP`."""

import os
import resource
import shutil
import signal
import sys
from itertools import count
from pathlib import Path

from store.examples import result, store

from truelift.errors import StorageError
from truelift.store import system
from truelift.store.write import write

CHANGES = {"os.mkdir", "os.rename", "os.link", "os.remove", "os.rmdir", "os.chmod"}


def in_child(work, *arguments):
    if pid := os.fork():
        return pid
    status = 1
    try:
        work(*arguments)
        status = 0
    finally:
        os._exit(status)


def wait(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def kill(root):
    """Kill a writer before each change that it makes to the disk, each in a copy of `start`."""

    def die_at(step, out):
        steps = count()

        def watch(event, arguments):
            writes = event == "open" and arguments[1] == "w"
            if (writes or event in CHANGES) and next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        sys.addaudithook(watch)
        store(out, run="second")

    steps, status = count(), -signal.SIGKILL
    while status == -signal.SIGKILL:
        step = next(steps)
        out = shutil.copytree(root / "start", root / f"killed-{step:03}")
        status = wait(in_child(die_at, step, out))
    return status


def race(out):
    def repeat(writer):
        for turn in range(8):
            store(out, run=f"w{writer}t{turn}")

    return max([abs(wait(pid)) for pid in [in_child(repeat, writer) for writer in range(3)]])


def overflow(out):
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
    try:
        write(result(run="second"), out, "x" * 100_000)
    except StorageError as error:
        print(error)


if __name__ == "__main__":
    name, folder, swap = sys.argv[1:]
    if swap == "two renames":
        system.exchange = lambda one, other: False
    import pandas  # noqa: F401  # PyArrow would import it anew in every child

    sys.exit(globals()[name](Path(folder)))
