"""Settings for each cluster: how the files are read, followed, checked and kept when bad."""

import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from roost.cli.notify import NotifyOptions
from roost.cli.options import Limits, Planning
from roost.cli.rebalancer import HubOptions, rebalancer_options
from roost.domain.durations import parse_rate
from roost.domain.errors import InputError
from roost.domain.events import ExecutorStatus
from roost.journal.entries import Configured
from roost.journal.reconfiguring import settings_in_force
from roost.runtime.settings_files import SettingsSource, with_settings
from tests.rebalancer.rig import Rig
from tests.rebalancer.views import notes, view
from tests.support.command_line import in_process
from tests.support.hub import away_from_home, configured, full_list
from tests.support.manifests import node, running
from tests.support.planning import flatten
from tests.support.recording import HOME

BASE = configured(rate=parse_rate("100/m"), windows=("Sat 08:00-12:00",))
PACKED = """apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]
"""
FULL = "# Zürich\nrate: 5/m\nwindow: 22:00-06:00\nsurge: true\napproval: manual\n"


def write(folder, **files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / f"{name}.yaml").write_text(text)
    return folder


def in_force(configuration, executor=None):
    return {each.name: each for each in settings_in_force(configuration, executor)}


class Followed(Rig):
    """A rebalancer's core for `prod`, whose configuration comes from files."""

    @classmethod
    def of(cls, location):
        rig = cls()
        rig.follow(location)
        rig.watch(*full_list(away_from_home("a", "b", "c")))
        rig.beat()
        return rig

    source = None

    def follow(self, location):
        self.source = SettingsSource(location, lambda: self.now)

    def read(self, messages, **batch):
        if self.source:
            self.configuration = self.source.over(configured(), "prod")
        return super().read(messages, **batch)

    @property
    def rates(self):
        changes = (entry.change for entry in self.journal)
        return [each.settings.rate.count for each in changes if isinstance(each, Configured)]


def test_a_clusters_file_lies_over_the_default_and_that_over_the_options(tmp_path):
    write(tmp_path / "schedulers", packed=PACKED)
    own = "window: always\napproval: manual\nschedulerConfig: schedulers/packed.yaml"
    write(tmp_path, default="rate: 20/m\napproval: auto", prod=own, kustomization="resources: []")
    prod, other = (in_force(with_settings(tmp_path, BASE, name)) for name in ("prod", "other"))
    assert {name: (each.hub, Path(each.source).name) for name, each in prod.items()} == {
        "rate": ("20 per 1m", "default.yaml"),
        "window": ("always", "prod.yaml"),
        "schedulerConfig": ("default-scheduler (MostAllocated)", "prod.yaml"),
        "surge": ("off", "the default"),
        "approval": ("manual", "prod.yaml"),
    }
    assert (other["window"].hub, other["window"].source) == ("Sat 08:00-12:00", "--window")


@pytest.mark.parametrize(
    "data",
    [
        FULL.replace("\n", "\r\n").encode("utf-8-sig"),
        FULL.replace("\n", "\r\n").encode("utf-16"),
        f"---\n{FULL}...\n".encode(),
        b'{\n\t"rate": "5/min", "window": ["22:00-06:00"], "surge": true, "approval": "manual"}',
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, data):
    clean = with_settings(write(tmp_path, prod=FULL), BASE, "prod")
    (tmp_path / "prod.yaml").write_bytes(data)
    assert with_settings(tmp_path, BASE, "prod") == clean != BASE


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("rte: 5/m", "did you mean rate"),
        ("rate:", "rate: has no value"),
        ("rate: 5", "not a rate"),
        ("rate: 5/m\nrate: 50/m", "given twice"),
        ("rate: 5/m\n---\nrate: 50/m", "must be one mapping"),
        ("window: ''", "write always"),
        ("window: []", "write always"),
        ("window: Mon 22:00-06:00 Mars/Base", "not a time zone"),
        ("surge: 'no'", "without quotes"),
        ("approval: manuel", "did you mean manual"),
        ("schedulerConfig: gone.yaml", "gone.yaml: No such file"),
        ("schedulerConfig: .", "not a plain file"),
        ('schedulerConfig: "a\\0b"', "a path to one"),
        ("schedulerConfig: {profile: []}", "did you mean profiles"),
        ("<<<<<<< HEAD\nrate: 5/m\n=======", "not valid YAML"),
        (PACKED, "is a KubeSchedulerConfiguration, not settings"),
        ("[" * 100, "nested more than"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, text, cause):
    write(tmp_path, prod=text)
    with pytest.raises(InputError, match=f"prod.yaml: .*{cause}"):
        with_settings(tmp_path, BASE, "prod")
    assert with_settings(tmp_path, BASE, "other").settings == BASE.settings


def test_a_change_is_journalled_and_paces_the_next_round(tmp_path):
    rig = Followed.of(write(tmp_path, prod="rate: 1/h"))
    assert len(rig.decide()) == 1
    write(tmp_path, prod="rate: 2/h")
    rig.wait(2)
    assert (len(rig.decide()), rig.rates) == (1, [1, 2])


def test_a_file_that_is_caught_half_written_is_never_in_force(tmp_path):
    rig = Followed.of(write(tmp_path, prod="surge: false\nrate: 1/h"))
    write(tmp_path, prod="surge: false\n")
    rig.wait(1)
    write(tmp_path, prod="surge: false\nrate: 2/h")
    rig.wait(3)
    assert rig.rates == [1, 2]


def swap(link, target):
    link.with_name("next").symlink_to(target)
    link.with_name("next").replace(link)


def test_git_syncs_swap_is_followed_and_a_missing_checkout_loosens_nothing(tmp_path):
    swap(tmp_path / "current", write(tmp_path / "1/settings", prod="rate: 1/h").parent)
    rig = Followed.of(tmp_path / "current/settings")
    swap(tmp_path / "current", tmp_path / "2")
    rig.wait(3)
    assert view(rig).condition == "settings-rejected"
    write(tmp_path / "2/settings")
    rig.wait(3)
    assert "holds no <cluster>.yaml" in notes(rig)["settings-rejected"]
    write(tmp_path / "2/settings", prod="rate: 2/h")
    rig.wait(3)
    assert (rig.rates, view(rig).condition) == ([1, 1, 1, 2], "healthy")


def test_a_config_maps_swap_is_followed_down_to_the_schedulers_file(tmp_path):
    for version, text in ("..1", PACKED), ("..2", PACKED.replace("Most", "Least")):
        write(tmp_path / version, prod="schedulerConfig: packed.cfg")
        (tmp_path / version / "packed.cfg").write_text(text)
    swap(tmp_path / "..data", "..1")
    for name in "prod.yaml", "packed.cfg":
        (tmp_path / name).symlink_to(f"..data/{name}")
    rig = Followed.of(tmp_path)
    assert rig.core.state.book.configuration.scheduler.profiles[0].strategy == "MostAllocated"
    swap(tmp_path / "..data", "..2")
    rig.wait(2)
    assert rig.core.state.book.configuration.scheduler.profiles[0].strategy == "LeastAllocated"


def test_a_bad_file_keeps_all_that_was_in_force_even_over_a_restart(tmp_path):
    rig = Followed.of(write(tmp_path, default="rate: 1/h"))
    write(tmp_path, default="rate: 99/m", prod="rte: 1/h")
    rig.wait(3)
    rig.restart()
    rig.follow(tmp_path)
    rig.wait(3)
    assert (set(rig.rates), len(rig.decide())) == ({1}, 1)
    assert "the last good ones stay in force" in notes(rig)["settings-rejected"]
    assert view(rig).settings[0].source.endswith("default.yaml")


def test_a_cluster_whose_settings_were_never_good_is_held_until_they_are(tmp_path):
    rig = Followed.of(write(tmp_path, prod="approval: manuel"))
    assert rig.decide() == []
    assert (view(rig).mode, view(rig).condition) == ("paused", "settings-rejected")
    write(tmp_path, prod="{}")
    rig.wait(2)
    assert len(rig.decide()) == 3


def test_a_rebalancer_that_stood_by_does_not_bring_back_what_it_last_saw(tmp_path):
    now = [0]
    source = SettingsSource(write(tmp_path, prod="rate: 99/m"), lambda: now[0])
    write(tmp_path, prod="rate: 1/h")
    now[0] = 86400
    assert source.over(BASE, "prod").settings.rate.count == 1


def test_a_service_starts_beside_one_clusters_bad_file_and_not_with_a_bad_default(tmp_path):
    def options():
        planning = Planning(settings_path=tmp_path)
        settings = planning.settings(Limits(rate="7/m"))
        return rebalancer_options(HubOptions(), planning, settings, NotifyOptions())

    write(tmp_path, bad="?", prod="surge: true")
    settings = options().configure("prod", None).settings
    assert (settings.surge, settings.rate.count) == (True, 7)
    write(tmp_path, default="?")
    with pytest.raises(InputError, match=r"default\.yaml"):
        options()


@pytest.mark.parametrize(
    ("hub", "executor", "binds"),
    [
        ("10/m", "10/m", "hub"),
        ("5/m", "10/m", "hub"),
        ("30/m", "10/m", "executor"),
        ("10/m", "10/h", "executor"),
        ("10/m", "600/h", "hub"),
        ("10/m", "60/h", "both"),
    ],
)
def test_the_rate_that_binds_is_named(hub, executor, binds):
    status = ExecutorStatus(rate=parse_rate(executor))
    assert in_force(configured(rate=parse_rate(hub)), status)["rate"].binds == binds


def test_the_executors_own_limits_cap_a_file_and_are_said_to(tmp_path):
    rig = Followed.of(write(tmp_path, prod="rate: 99/m"))
    rig.execute(ExecutorStatus(apply=True, rate=parse_rate("2/m")))
    assert len(rig.decide()) == 2
    assert "the executor's rate binds, 2 per 1m, and not the hub's, 99" in notes(rig)["capped"]
    surging = replace(BASE, settings=replace(BASE.settings, surge=True))
    found = in_force(surging, ExecutorStatus(windows=("09:00-17:00",)))
    assert (found["surge"].effective, found["surge"].binds) == ("off", "executor")
    assert found["window"].effective == "Sat 08:00-12:00, and 09:00-17:00"


@pytest.fixture
def roost(monkeypatch, capsys):
    return in_process(monkeypatch, capsys)


def test_check_gives_each_clusters_settings_or_every_problem(roost, tmp_path):
    write(tmp_path, default="rate: 5/m", prod="approval: manual")
    (tmp_path / "README.md").write_text("Ours.")
    status, out, _ = roost("settings", "check", tmp_path, "-o", "json")
    assert (status, set(json.loads(out)["clusters"]["prod"])) == (0, {"rate", "approval"})
    write(tmp_path, a="rate: 0/m", Test="{}", prdo="{}")
    (tmp_path / "b.yaml.txt").write_text("{}")
    status, _, error = roost("settings", "check", tmp_path, "--known=prod", "--known=a")
    assert (status, len(error.splitlines())) == (2, 4)
    for cause in "not a rate", "not a cluster name", "did you mean prod", "would not be read":
        assert cause in error
    assert roost("settings", "check", tmp_path / "gone")[0] == 2


def test_plan_tries_a_clusters_file(roost, tmp_path):
    objects = [node("a"), node("home"), running("web", "a", affinity=HOME)]
    file = tmp_path / "cluster.json"
    file.write_text(json.dumps({"kind": "List", "items": list(flatten(objects))}))
    folder = write(tmp_path / "settings", prod="surge: true")
    for cluster, surges in ("prod", True), ("test", False):
        out = roost("plan", "-f", file, "--settings", folder, "--cluster", cluster, "-o", "json")[1]
        assert [move["surge"] for move in json.loads(out)["moves"]] == [surges]
