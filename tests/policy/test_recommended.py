"""`--policy recommended`, and the strategies that only roost has."""

import contextlib
import json

import pytest
from typer.testing import CliRunner

from roost.cli.main import build_app
from roost.domain.errors import InputError
from roost.domain.selectors import Requirement
from roost.policy.enabling import with_enabled
from roost.policy.model import DEFAULT_POLICY, RECOMMENDED_POLICY, RemoveDuplicates, Scope
from roost.policy.plugin_args import PLUGINS
from roost.runtime.policy_files import PolicySource, load_policy
from tests.support.policies import document, read_policy


def test_it_is_every_placement_strategy_that_enable_takes():
    enabled = DEFAULT_POLICY
    for name in PLUGINS.keys() - {"RemoveFailedPods", "Consolidate", "MakeRoom", "UnblockDrains"}:
        with contextlib.suppress(InputError):
            enabled = with_enabled(enabled, [name])
    differing = set(enabled.profiles[0].rules) ^ set(RECOMMENDED_POLICY.profiles[0].rules)
    assert differing == {RemoveDuplicates(), RemoveDuplicates(evenly=True)}


def test_commands_and_services_take_the_name_even_beside_a_file_of_that_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "recommended").write_text(json.dumps(document(maxNoOfPodsToEvictTotal=3)))
    assert load_policy("recommended") == RECOMMENDED_POLICY
    assert load_policy("./recommended").max_total == 3
    policy = PolicySource("recommended", ["RemoveFailedPods"]).for_cluster("eu")
    assert policy == with_enabled(RECOMMENDED_POLICY, ["RemoveFailedPods"]) != RECOMMENDED_POLICY


def test_a_file_may_hold_just_the_name(tmp_path):
    (tmp_path / "eu.yaml").write_text("recommended\n")
    assert PolicySource(str(tmp_path)).for_cluster("eu") == RECOMMENDED_POLICY


def test_policy_check_puts_it_in_words():
    result = CliRunner().invoke(build_app("policy"), ["policy", "check", "recommended"])
    assert "Profile recommended" in result.stdout
    assert "BalanceZones: spreads replicas that declare no spread evenly" in result.stdout
    assert "RemovePodsViolatingPodAffinity: moves a pod back to the pods" in result.stdout


@pytest.mark.parametrize(
    ("name", "point"),
    [("BalanceZones", "balance"), ("RemovePodsViolatingPodAffinity", "deschedule")],
)
def test_a_file_gives_them_a_scope(name, point):
    args = {"namespaces": {"exclude": ["db"]}, "labelSelector": {"matchLabels": {"app": "web"}}}
    profile = {
        "pluginConfig": [{"name": name, "args": args}],
        "plugins": {point: {"enabled": [name]}},
    }
    [read] = read_policy(json.dumps(document() | {"profiles": [profile]}).encode(), "f").profiles
    scope = Scope(exclude=("db",), selector=(Requirement("app", "In", ("web",)),))
    assert [(rule.name, rule.scope) for rule in read.rules] == [(name, scope)]
