"""`roost policy check`, as a user runs it."""

import json
import subprocess
import sys
from pathlib import Path

from typer.testing import CliRunner

from roost.cli.main import build_app
from tests.support.policies import HEAD, SAMPLES

AFFINITY = str(SAMPLES / "kubedescheduler-affinity.yaml")


def check(*arguments, **options):
    result = CliRunner().invoke(build_app("policy"), ["policy", "check", *arguments], **options)
    assert result.exit_code == 0, result.exception
    return result.stdout


def test_the_file_may_be_an_argument_an_option_or_a_variable():
    text = check(AFFINITY)
    assert text == check("--policy", AFFINITY) == check(env={"ROOST_POLICY": AFFINITY})
    assert "better meets its required and preferred node affinity" in text
    assert "AffinityAndTaints covers preferred node affinity too." in text
    assert "emptyDir" not in text


def test_arguments_limits_and_differences_are_in_plain_words():
    text = check(str(SAMPLES / "policy-all-plugins.yaml"))
    for words in (
        "at most 20 in all, 3 from one node, 8 in one namespace",
        "It has the condition Ready False for 15m.",
        "pods with a volume claim of class local-nvme",
        "Spread counts every pod that the scheduler counts",
    ):
        assert words in text


def test_json_spells_out_defaults_and_includes_what_enable_adds():
    policy = json.loads(check("-o", "json", "--enable", "RemoveFailedPods"))["policy"]
    assert "created_before" not in policy["profiles"][0]["rules"][0]["scope"]
    added = policy["profiles"][0]["rules"][-1]
    assert (added["type"], added["min_age_s"]) == ("RemoveFailedPods", 3600)
    assert policy["dry_run"] is False


def test_a_name_from_the_file_stays_text(tmp_path):
    (tmp_path / "p.json").write_text(json.dumps(HEAD | {"profiles": [{"name": "[red]\x1b[2J"}]}))
    assert "Profile [red]\\x1b[2J" in check(str(tmp_path / "p.json"))


def test_a_bad_policy_on_standard_input_exits_2_with_one_line():
    done = subprocess.run(
        [Path(sys.executable).with_name("roost"), "policy", "check", "-"],
        input=json.dumps(HEAD | {"profile": []}),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == "roost: /dev/stdin: unknown key 'profile'; did you mean profiles?\n"
