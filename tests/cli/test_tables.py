"""Tables on a terminal, with names as long as those of a real cluster."""

import re
import sys

import pytest

from roost.runtime.terminal import print_table

POD = "checkout-service-7d9f8b6c5d-x2k4p"
NODE = "ip-10-0-143-27.eu-central-1.compute.internal"
DETAIL = f"it prefers kubernetes.io/hostname=worker-4, but {NODE} cannot take it: Insufficient cpu"


def printed(monkeypatch, capsys, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    print_table(["namespace", "pod", "node", "detail"], [["shop", POD, NODE, DETAIL]])
    return re.sub(r"\x1b\[\d+m", "", capsys.readouterr().out).splitlines()


@pytest.mark.parametrize("columns", [60, 80, 120, 160, 240])
def test_every_name_stays_whole_and_every_line_fits(monkeypatch, capsys, columns):
    lines = printed(monkeypatch, capsys, columns)
    assert {POD, NODE, *DETAIL.split()} <= set(" ".join(lines).split())
    assert max(map(len, lines)) <= columns


def test_a_narrow_terminal_gets_labelled_values(monkeypatch, capsys):
    assert printed(monkeypatch, capsys, 80)[:2] == [
        f"namespace: shop   pod: {POD}",
        f"   node: {NODE}",
    ]


def test_a_wide_one_gets_columns_with_the_last_one_wrapped(monkeypatch, capsys):
    header, first, second, _ = printed(monkeypatch, capsys, 160)
    assert header.index("DETAIL") == first.index("it prefers") == second.index(NODE)
