"""The alert rules, by Prometheus's own tool."""

import re
import subprocess

import yaml

from roost.domain.reasons import Reason
from tests.deploy.chart import ALERTS
from tests.deploy.promtool import promtool
from tests.deploy.queries import MANUAL, RULES

CASES = ALERTS.with_name("alerts.test.yaml")


def test_each_alert_fires_when_it_should_and_not_before():
    command = [promtool(), "test", "rules", CASES]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    tests = yaml.safe_load(CASES.read_text())["tests"]
    tried = {(c["alertname"], bool(c["exp_alerts"])) for t in tests for c in t["alert_rule_test"]}
    assert tried == {(rule["alert"], fires) for rule in RULES for fires in (False, True)}


def test_each_alert_links_to_its_runbook_entry():
    assert re.findall(r"^### (\w+)$", MANUAL, re.MULTILINE) == [rule["alert"] for rule in RULES]
    for rule in RULES:
        assert rule["annotations"]["runbook"] == f"docs/monitoring.md#{rule['alert'].lower()}"


def test_alerts_name_real_reasons():
    named = set(re.findall(r'reason="(.*?)"', ALERTS.read_text()))
    assert named and named <= set(Reason)
