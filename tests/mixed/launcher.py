"""`launcher.py TREE ARGUMENT...` runs the roost in TREE, and notes where each module came from."""

import os
import runpy
import sys
from importlib.machinery import PathFinder
from pathlib import Path


class NotingFinder:
    def __init__(self, notes):
        self._notes = notes

    def find_spec(self, name, path=None, target=None):
        if name.partition(".")[0] != "roost":
            return None
        spec = PathFinder.find_spec(name, path, target)
        if spec and spec.origin:
            with self._notes.open("a") as notes:
                print(spec.origin, file=notes)
        return spec


if __name__ == "__main__":
    tree = Path(sys.argv.pop(1))
    sys.path[0] = str(tree / "services")
    sys.meta_path.insert(0, NotingFinder(tree / f"{os.getpid()}.imported"))
    runpy.run_module("roost", run_name="__main__")
