"""Whatever a release offered to users and scripts, this one still offers."""

import re
from operator import attrgetter
from pathlib import Path
from typing import Annotated

import typer

from roost.api import app
from roost.cli import history, main
from roost.domain.quantities import parse_quantity
from roost.sandbox import manifests
from tests.formats import surface

RECORDED = sorted(Path(__file__).with_name("surfaces").glob("*.txt"))
PROMISED = {line for file in RECORDED for line in file.read_text().splitlines()}
REQUEST = re.compile(r'(chart \S+\.resources\.requests\.\w+) defaults to "(.+)"')


def lost(beginning, offered):
    offered = set(offered)
    requests = {m[1]: parse_quantity(m[2]) for m in map(REQUEST.fullmatch, offered) if m}

    def asks_for_less(line):
        """A request follows the benchmarks down. One that rose might no longer fit a quota."""
        was = REQUEST.fullmatch(line)
        return was and was[1] in requests and requests[was[1]] <= parse_quantity(was[2])

    gone = {line for line in PROMISED if line.startswith(beginning)} - offered
    return sorted(line for line in gone if not asks_for_less(line))


def test_nothing_that_a_release_offered_is_gone():
    kinds = {"command", "argument", "option", "route", "json", "csv", "chart", "python", "script"}
    assert kinds <= {line.split()[0] for line in PROMISED}
    assert lost("", surface.surface()) == []


def test_a_lost_command_is_noticed(monkeypatch):
    monkeypatch.setitem(main.COMMANDS, "Audit", ["history", "replay", "journal"])
    assert lost("command", surface.command_line()) == ["command roost why requires ['ARGUMENT']"]


def test_a_changed_variable_default_or_short_form_is_noticed(monkeypatch):
    changed = Annotated[history.Listing, typer.Option("--output", envvar="ROOST_FORMAT")]

    def command(output: changed = history.Listing.JSON):
        pass

    monkeypatch.setattr(history, "command", command)
    assert lost("option roost history --output", surface.command_line()) == [
        'option roost history --output is a value, default "table"',
        "option roost history --output is also -o",
        "option roost history --output reads ROOST_OUTPUT",
    ]


def test_a_lost_route_is_noticed(monkeypatch):
    monkeypatch.setattr(app, "ROUTES", [r for r in app.ROUTES if r.handler_name != "held"])
    assert "route GET /api/v1/clusters/{name}/held query reason" in " ".join(
        lost("route", surface.routes())
    )


def test_a_renamed_json_key_is_noticed(monkeypatch):
    printing = history.print_json
    monkeypatch.setattr(history, "print_json", lambda value: printing({"all": value["moves"]}))
    assert "json roost history .moves[].pod" in lost("json", surface.json_output())


def test_a_changed_chart_value_is_noticed(monkeypatch):
    load = surface.yaml.safe_load
    monkeypatch.setattr(surface.yaml, "safe_load", lambda text: load(text) | {"apply": True})
    assert lost("chart", surface.chart_values()) == ["chart .apply defaults to false"]


def test_a_request_may_fall_but_neither_rise_nor_go():
    cpu = "chart .watcher.resources.requests.cpu defaults to "
    assert lost(cpu, [cpu + '"90m"']) == []
    assert lost(cpu, [cpu + '"1"']) == lost(cpu, []) == [cpu + '"100m"']


def test_a_lost_import_is_noticed(monkeypatch):
    monkeypatch.delattr(manifests, "HOSTNAME")
    gone = lost("python", surface.python_names())
    assert gone == ["python from roost.sandbox.manifests import HOSTNAME"]


def test_the_sandbox_has_what_its_manual_has_promised(cluster, postgres, broker):
    methods = """add load wait_ready node_up node_down placement referee kubeconfig_for
        audit.evictions audit.eviction_calls client.get""".split()  # noqa: SIM905
    assert all(map(callable, attrgetter(*methods)(cluster)))
    assert {"ready_seconds", "delete_seconds", "never_ready"} <= set(dir(cluster.kubelet))
    assert cluster.kubeconfig.is_file()
    cluster.add(manifests.node("a"), manifests.deployment("web", 1))
    cluster.wait_ready("web", 1)
    with cluster.referee() as referee:
        assert referee.most_down("web") == 0
    for process in (cluster.api_server, postgres.process, broker.process):
        assert all(map(callable, (process.stop, process.start, process.restart)))
