"""The chart's settings reach the rebalancer as files that it reads."""

import pytest

from roost.domain.durations import Rate
from roost.journal.entries import DEFAULT_CONFIGURATION
from roost.runtime.settings_files import with_settings
from tests.deploy.chart import HelmError, pod_templates, render
from tests.deploy.test_chart import HUB


def mounted(objects):
    spec = pod_templates(objects)["roost-rebalancer"]["spec"]
    assert {"name": "ROOST_SETTINGS", "value": "/etc/roost/settings"} in spec["containers"][0][
        "env"
    ]
    return next(each["configMap"]["name"] for each in spec["volumes"] if each["name"] == "settings")


def test_inline_settings_are_read_and_a_change_restarts_nothing(tmp_path):
    own = {"surge": False, "schedulerConfig": {"percentageOfNodesToScore": 50}}
    values = HUB | {"settings": {"rate": "5/m", "surge": True}, "clusterSettings": {"1": own}}
    objects = render(values)
    [files] = [each["data"] for each in objects if each["metadata"]["name"] == mounted(objects)]
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    one, other = (with_settings(tmp_path, DEFAULT_CONFIGURATION, name) for name in "12")
    assert (one.settings.rate, one.settings.surge, other.settings.surge) == (
        Rate(5, 60),
        False,
        True,
    )
    assert one.scheduler.profiles[0].percentage == 50
    assert pod_templates(render(values | {"settings": {"rate": "1/h"}})) == pod_templates(objects)


def test_a_config_map_of_ones_own_is_mounted_instead():
    assert mounted(render(HUB | {"settingsConfigMap": "from-git"})) == "from-git"


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"clusterSettings": {"eu": {"rte": "1/m"}}}, "rte"),
        ({"settingsConfigMap": "x", "settings": {"surge": True}}, "keep one"),
    ],
)
def test_bad_settings_are_refused(values, cause):
    with pytest.raises(HelmError, match=cause):
        render(values)
