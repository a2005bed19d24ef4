"""A script that leads a sandbox's process group and clears up when the sandbox's owner is gone.

Its standard input is a pipe from the owner, which the kernel closes however the owner ends.
"""

import os
import shutil
import signal
import sys
import time

GRACE_SECONDS = 1


def reap(folder: str) -> None:
    for ignored in (signal.SIGINT, signal.SIGHUP):
        signal.signal(ignored, signal.SIG_IGN)
    sys.stdin.read()
    group = os.getpgrp()
    # Postgres releases its shared memory only if it is asked to stop.
    os.killpg(group, signal.SIGINT)
    time.sleep(GRACE_SECONDS)
    if os.fork():
        os.wait()
        return
    os.setsid()
    os.killpg(group, signal.SIGKILL)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    reap(sys.argv[1])
