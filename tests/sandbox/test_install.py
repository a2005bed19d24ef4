"""The cache is filled once and whole, and says what to do when it cannot be."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from roost.domain.errors import RoostError
from roost.sandbox.install import cached


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ROOST_CACHE_DIR", str(tmp_path))


def test_racing_callers_fill_a_folder_once():
    filled = []
    with ThreadPoolExecutor(8) as pool:
        folders = set(pool.map(lambda _: cached("tool", ["tool=1"], filled.append), range(8)))
    assert filled == list(folders)


def test_an_interrupted_install_starts_again_from_nothing():
    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("tool", ["tool=1"], interrupted)
    folder = cached("tool", ["tool=1"], lambda folder: (folder / "whole").touch())
    assert [path.name for path in folder.glob("[a-z]*")] == ["whole"]


def test_an_unusable_cache_folder_names_the_cure(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("ROOST_CACHE_DIR", str(tmp_path / "file"))
    with pytest.raises(RoostError, match="Set ROOST_CACHE_DIR"):
        cached("tool", ["tool=1"], print)
