"""Run many seeds, or show one step by step: `python -m tests.simulation --help`."""

import argparse
import os
import sys
import time
import traceback
from collections import Counter
from multiprocessing import Pool

from tests.simulation.simulation import simulate


def _attempt(seed):
    started = time.process_time()
    try:
        tally = simulate(seed)
    except Exception as error:
        print("".join(traceback.format_exception_only(error)), end="", flush=True)
        tally = Counter({"FAILED": 1})
    tally["CPU milliseconds"] = round(1000 * (time.process_time() - started))
    return tally


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.simulation")
    parser.add_argument("--seeds", type=int, default=os.getenv("SIMULATION_SEEDS", "10000"))
    parser.add_argument("--first", type=int, default=os.getenv("SIMULATION_FIRST_SEED", "0"))
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--trace", type=int, metavar="SEED", help="print all that one seed does")
    options = parser.parse_args()
    if options.trace is not None:
        simulate(options.trace, print)
        return 0
    started, total = time.monotonic(), Counter()
    with Pool(options.jobs) as pool:
        seeds = range(options.first, options.first + options.seeds)
        for done, tally in enumerate(pool.imap(_attempt, seeds, chunksize=10), 1):
            total.update(tally)
            if done % 1000 == 0:
                print(f"{done} seeds, {total['FAILED']} failed", file=sys.stderr, flush=True)
    for name, count in sorted(total.items()):
        print(f"{count:9} {name}")
    print(f"{total['FAILED']} of {options.seeds} seeds failed, {time.monotonic() - started:.0f} s")
    return int(total["FAILED"] > 0)


if __name__ == "__main__":
    sys.exit(main())
