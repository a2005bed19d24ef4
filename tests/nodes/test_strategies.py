"""Consolidate and MakeRoom beside the real scheduler, with a kill after each step."""

from roost.sandbox.processes import LOOPBACK, free_port
from tests.support import manifests as m

SIX = "abcdef"


def test_four_of_six_nodes_are_freed_and_given_back_when_load_returns(cluster, yard):
    cluster.add(m.node(name, cpu=8) for name in SIX)
    for app in (f"{name}{i}" for name in SIX for i in (1, 2)):
        yard.place(app, app[0], cpu=1)
    cluster.kubelet.ready_seconds = cluster.kubelet.delete_seconds = 1
    with cluster.referee() as referee:
        process = yard.run("--enable=Consolidate", "--max-in-flight=4")
        yard.kill_at(process, yard.marks, yard.a_pod_is_ending)
        yard.wait_ended(8)
        assert referee.most_down() == 0
    freed = yard.marks()
    assert list(freed.values()) == [{"emptied"}] * 4 and yard.cordoned() == []
    yard.wait(lambda: not any(map(yard.on, freed)), "the nodes to be empty")

    process.restart()
    yard.roost.wait_ready(process)
    yard.deploy("load", 16, cpu=2, affinity={})
    yard.wait_at_rest()
    yard.wait(lambda: not yard.marks(), "the marks to be lifted")
    assert len(yard.evictions()) == len(set(yard.evictions())) == 8
    yard.verify()


def test_room_is_made_for_a_pending_pod_and_for_one_that_wants_to_go_home(cluster, yard):
    cluster.add(m.node(name, cpu=4) for name in "abc")
    cluster.add(m.node("home", cpu=2))
    for app in (f"{name}{i}" for name in "abc" for i in (1, 2)):
        yard.place(app, app[0], cpu=1)
    yard.place("lodger", ["home"], cpu="1500m")
    yard.deploy("big", cpu=3, affinity={})
    cluster.kubelet.ready_seconds = cluster.kubelet.delete_seconds = 1
    process = yard.run("--enable=MakeRoom", f"--steer-url=https://{LOOPBACK}:{free_port()}")
    yard.kill_at(process, yard.marks, yard.a_pod_is_ending)
    yard.wait_at_rest()
    yard.wait(lambda: not yard.marks(), "the mark to be lifted")
    assert len(yard.evictions()) == 1

    cluster.add(m.node("d", cpu=4))  # or the lodger would fit nowhere
    yard.deploy("web", cpu=1)
    yard.wait_home("web")
    assert len(yard.evictions()) == 3 and "lodger-0" in yard.evictions()
    assert yard.marks() == {}
    yard.verify()
