"""Odd objects that a real API server accepts stop nothing. tests/soak has the long form."""

import urllib3

from tests.support import siege
from tests.support.deployed import EAGER, deployed


def test_pods_go_home_beside_a_tenants_odd_objects(cluster):
    tenant = siege.stage(cluster)
    before = tenant.accepted.total()
    tenant.create_odd(seed=1, count=44, most=1100)
    assert tenant.accepted.total() - before >= 8
    with deployed() as roost:
        plan = roost.json("plan", f"--kubeconfig={cluster.kubeconfig}")
        assert siege.moves_of_web(plan) == [("web-0", "home"), ("web-1", "home")]
        assert siege.set_aside(plan) > siege.NAMED
        url = roost.urls[roost.start_run(cluster, *EAGER)]

        def shown(text):
            return text in urllib3.request("GET", f"{url}/metrics").data.decode()

        roost.wait(lambda: cluster.placement("web") == ["home"] * 2, "web to be home")
        keys = 'roost_set_aside_object_info{cluster="default",kind="Service",name="keys"'
        assert shown(keys)
        cluster.client.patch("Service", "keys", {"spec": {"selector": None}}, "odd")
        roost.wait(lambda: not shown(keys), "the mended Service to count again")
