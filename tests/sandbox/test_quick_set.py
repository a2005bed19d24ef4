"""`make quick` leaves out the tests that need a server, and none can slip into it."""

import subprocess
import sys
from pathlib import Path

SAMPLE = """
import subprocess, sys, pytest
from roost.sandbox.postgres import Postgres

@pytest.fixture(scope="session")
def postgres():
    return "as if it were running"

@pytest.fixture
def url(postgres):
    pass

@pytest.fixture(scope="module")
def own():
    with Postgres():
        yield

def test_plain():
    pass

def test_through_a_fixture(url):
    pass

@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_either(kind):
    pass

def test_starts_one(own):
    pass

def test_its_child_starts_one():
    start = "from roost.sandbox.postgres import Postgres\\nwith Postgres(): pass"
    subprocess.run([sys.executable, "-c", start], check=True)

def test_borrows_one(request):
    request.getfixturevalue("postgres")
"""


def test_a_server_is_either_left_out_or_refused(tmp_path):
    (tmp_path / "test_sample.py").write_text(SAMPLE)
    command = [sys.executable, "-m", "pytest", "-p", "tests.support.servers", "-m", "not server"]
    options = ["-rA", "-omarkers=server", f"--rootdir={tmp_path}", tmp_path]
    root = Path(__file__).parents[2]
    output = subprocess.run(command + options, cwd=root, capture_output=True, text=True).stdout
    lines = (line.split() for line in output.splitlines() if "test_sample.py::" in line)
    assert {words[1].partition("::")[2]: words[0] for words in lines} == {
        "test_plain": "PASSED",
        "test_either[sqlite]": "PASSED",
        "test_starts_one": "ERROR",
        "test_its_child_starts_one": "FAILED",
        "test_borrows_one": "ERROR",
    }
    assert "2 deselected" in output and "give it pytest.mark.server" in output
