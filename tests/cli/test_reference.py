from roost.cli import main
from tests.cli.reference import PAGE, render


def test_the_reference_is_what_the_code_says():
    assert PAGE.read_text() == render(), "run `make reference`"


def test_it_follows_the_code(monkeypatch):
    assert "| `--rate TEXT` | `ROOST_RATE` | `10/m` |" in render()
    monkeypatch.setitem(main.COMMANDS, "Audit", ["history"])
    assert "## roost history" in render() and "## roost why" not in render()
