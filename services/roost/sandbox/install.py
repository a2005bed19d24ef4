"""Programs from conda-forge, installed on first use into a cache folder."""

import asyncio
import fcntl
import hashlib
import os
import shutil
import sys
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import platformdirs

from roost.domain.errors import RoostError

_FINISHED = ".finished"


def cache_dir() -> Path:
    chosen = os.environ.get("ROOST_CACHE_DIR") or platformdirs.user_cache_dir("roost")
    return Path(chosen).expanduser().resolve()


def require_installer() -> None:
    if find_spec("rattler") is None:
        raise RoostError(
            "the demo needs py-rattler to install its servers, and the container image leaves that "
            "out; run the demo after `pip install .` on your own machine"
        )


def install(name: str, specs: Sequence[str]) -> Path:
    """The folder whose `bin` holds these conda-forge packages: `install("etcd", ["etcd=3.4"])`."""
    return cached(name, specs, lambda prefix: _run(_solve_and_link(specs, prefix), specs))


def install_copy(prefix: Path, target: Path) -> None:
    """Lay out an installed folder's packages again at `target`, without the network."""
    import rattler

    records: list[rattler.RepoDataRecord] = [
        rattler.PrefixRecord.from_path(path) for path in prefix.glob("conda-meta/*.json")
    ]
    linking = rattler.install(records, target, cache_dir() / "packages", show_progress=False)
    _run(linking, [prefix.name])


def cached(name: str, specs: Sequence[str], fill: Callable[[Path], None]) -> Path:
    """A folder that `fill` has filled once, even when processes race or are killed halfway."""
    digest = hashlib.sha256(" ".join(sorted(specs)).encode()).hexdigest()[:8]
    folder = cache_dir() / f"{name}-{digest}"
    if (folder / _FINISHED).exists():
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock = (folder.parent / f"{folder.name}.lock").open("w")
    except OSError as error:
        raise RoostError(
            f"Cannot write to {folder.parent}: {error.strerror}. "
            "Set ROOST_CACHE_DIR to a folder of your own."
        ) from error
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        # Packages record their own path, so a mark stands in for the usual final rename.
        if not (folder / _FINISHED).exists():
            print(f"Installing {', '.join(specs)} into {folder} (once)", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            (folder / _FINISHED).touch()
    return folder


async def _solve_and_link(specs: Sequence[str], prefix: Path) -> None:
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        [rattler.MatchSpec(spec) for spec in specs],
        gateway=rattler.Gateway(cache_dir() / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir() / "packages", show_progress=True)


def _run(work: Coroutine[Any, Any, None], specs: Sequence[str]) -> None:
    # The caller's own thread may already be running an event loop.
    with ThreadPoolExecutor(1) as pool:
        try:
            pool.submit(asyncio.run, work).result()
        except Exception as error:  # rattler's errors share no base class
            cause = " ".join(str(error).split()).rstrip(".")
            raise RoostError(
                f"Cannot install {', '.join(specs)} from conda-forge: {cause}. "
                "Check the version, the network and the free disk space, then try again."
            ) from error
