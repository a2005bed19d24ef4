"""A service follows its policy as it changes, and a bad change leaves the old one in force."""

import json
from itertools import count

import pytest
from prometheus_client import REGISTRY
from structlog.testing import capture_logs

from roost.domain.errors import InputError
from roost.domain.facts import KubeDescheduler
from roost.policy.model import DEFAULT_POLICY
from roost.runtime.policy_files import IDLE_POLICY, PolicySource, load_policy, load_scheduler_config
from tests.support.policies import document


def write(path, limit):
    path.write_text(json.dumps(document(maxNoOfPodsToEvictTotal=limit)))
    return path


def following(path, *enable):
    """Each look at the clock takes a second."""
    return PolicySource(str(path), enable, count().__next__)


def settled(source, cluster="a"):
    return [source.for_cluster(cluster) for _ in range(4)][-1]


def rejections():
    return REGISTRY.get_sample_value("roost_policy_rejected_total")


def test_a_config_maps_symlink_swap_is_followed_and_enable_still_applies(tmp_path):
    for limit in (1, 2):
        (tmp_path / f"..v{limit}").mkdir()
        write(tmp_path / f"..v{limit}/policy.yaml", limit)
    (tmp_path / "..data").symlink_to("..v1")
    (tmp_path / "policy.yaml").symlink_to("..data/policy.yaml")
    source = following(tmp_path / "policy.yaml", "RemoveDuplicates")
    assert source.for_cluster("a") is settled(source)
    (tmp_path / "..next").symlink_to("..v2")
    (tmp_path / "..next").rename(tmp_path / "..data")
    assert settled(source).max_total == 2
    assert [rule.name for rule in settled(source).profiles[0].rules] == ["RemoveDuplicates"]


@pytest.mark.parametrize("spoil", [lambda p: p.write_text("kind: ["), lambda p: p.unlink()])
def test_a_bad_change_is_reported_once_and_the_next_good_one_is_taken(tmp_path, spoil):
    path = write(tmp_path / "p.yaml", 1)
    source, before = following(path), rejections()
    spoil(path)
    with capture_logs() as logs:
        assert settled(source).max_total == settled(source).max_total == 1
    assert ["p.yaml" in line["problem"] for line in logs] == [True]
    assert rejections() == before + 1
    write(path, 2)
    assert settled(source).max_total == 2


def test_a_file_that_is_valid_while_half_written_is_never_in_force(tmp_path):
    path = write(tmp_path / "p.yaml", 1)
    source = following(path)
    write(path, None)
    seen = [source.for_cluster("a").max_total]
    write(path, 2)
    seen += [source.for_cluster("a").max_total for _ in range(2)]
    assert seen == [1, 1, 2]


def test_a_folder_gives_each_cluster_its_own_file_or_the_default(tmp_path):
    write(tmp_path / "a.yaml", 1)
    source = following(tmp_path)
    assert (settled(source, "a").max_total, settled(source, "b")) == (1, IDLE_POLICY)
    write(tmp_path / "default.yml", 5)
    (tmp_path / "c.yaml").write_text("kind: [")
    assert (settled(source, "a").max_total, settled(source, "b").max_total) == (1, 5)
    assert settled(source, "c") == IDLE_POLICY
    assert load_policy(str(tmp_path), cluster="b").max_total == 5


def test_each_cluster_follows_its_own_resource():
    good = KubeDescheduler("operator", "cluster", '{"profiles": ["AffinityAndTaints"]}')
    bad = KubeDescheduler("operator", "cluster", '{"profiles": ["Nonsense"]}')
    source = PolicySource("cluster", ["RemoveDuplicates"])
    assert source.for_cluster("a", None) == source.for_cluster("a", bad) == IDLE_POLICY
    policy = source.for_cluster("a", good)
    assert len(policy.profiles[0].rules) == 4
    assert source.for_cluster("a", bad) is policy
    assert source.for_cluster("b", bad) == IDLE_POLICY
    assert source.for_cluster("a", None) == IDLE_POLICY


def test_without_a_file_the_default_policy_is_used():
    assert PolicySource(None).for_cluster("a") == load_policy(None) == DEFAULT_POLICY


@pytest.mark.parametrize("load", [PolicySource, load_policy])
def test_a_missing_file_or_an_empty_folder_stops_the_start(tmp_path, load):
    with pytest.raises(InputError, match=r"nope\.yaml: No such file or directory; give"):
        load(str(tmp_path / "nope.yaml"))
    with pytest.raises(InputError, match=r"default\.yaml; add one"):
        load(str(tmp_path))


def test_a_scheduler_configuration_is_read_from_disk(tmp_path):
    path = tmp_path / "scheduler.yaml"
    path.write_text(
        "apiVersion: kubescheduler.config.k8s.io/v1\n"
        "kind: KubeSchedulerConfiguration\npercentageOfNodesToScore: 100\n"
    )
    assert load_scheduler_config(path).profiles[0].percentage == 100
