"""The PromQL that roost ships."""

import json

import yaml

from tests.deploy.chart import ALERTS, ROOT

RULES = yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]
DASHBOARD = json.loads((ROOT / "deploy/grafana/roost.json").read_text())
MANUAL = (ROOT / "docs/monitoring.md").read_text()


def panel_queries(cluster):
    """With Grafana's variables filled in."""
    for panel in DASHBOARD["panels"]:
        for target in panel["targets"]:
            query = target["expr"].replace("$cluster", cluster)
            yield query.replace("$__rate_interval", "5m").replace("$__range", "1h")
