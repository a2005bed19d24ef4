"""Tells the tests that need a server from the quick ones, and keeps the quick ones honest.

A test has the marker `server` if it uses a server's fixture, or has such a fixture's name as a
parameter. One that starts a server in another way must be marked by hand. Every server comes from
the sandbox's cache, so for any other test, and for its child processes, that cache is closed.
"""

import os
from contextlib import contextmanager

import pytest

from roost.sandbox.install import cache_dir

_STARTING = {"control_plane", "postgres", "broker", "browser"}
_NAMES = {*_STARTING, "kafka"}
_CURE = "this test needs a server, so give it pytest.mark.server"
_OPEN, _CLOSED = str(cache_dir()), f"{os.devnull}/{_CURE}"


def tools():
    """Opens the cache for a program that is no server, such as helm."""
    return _cache_at(_OPEN)


@contextmanager
def _cache_at(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROOST_CACHE_DIR", folder)
        yield


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        named = any(isinstance(each, str) and each in _NAMES for each in parameters)
        if named or _STARTING.intersection(item.fixturenames):
            item.add_marker(pytest.mark.server)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    with _cache_at(_OPEN if _is_marked(item) else _CLOSED):
        return (yield)


@pytest.fixture(autouse=True)
def _no_borrowed_server(request):
    """One that an earlier test has started needs no cache."""
    yield
    assert _is_marked(request.node) or _STARTING.isdisjoint(request.fixturenames), _CURE


def _is_marked(item):
    return item.get_closest_marker("server") is not None
