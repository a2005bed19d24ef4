"""Runs a command, and prints its wall time, CPU time, peak memory, output and log as JSON.

Linux starts a child's peak memory at its parent's, so the parent has to be this small.
"""

import json
import resource
import subprocess
import sys
import time

if __name__ == "__main__":
    started = time.monotonic()
    done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
    wall_s, used = time.monotonic() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        sys.exit(f"{sys.argv[1]} ended with status {done.returncode}: {done.stderr}")
    cost = wall_s, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024
    print(json.dumps([*cost, done.stdout, done.stderr]))
