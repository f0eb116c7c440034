"""Grants become placement groups on a local Ray cluster of three hosts, one of which is lost."""

import http.server
import threading
import time

import ray
from ray.cluster_utils import Cluster
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

import meshwright as mw
from meshwright.ray import HOST_LABEL, RayPool, read_hosts
from support import refused

# Ray's head may send a usage report even with statistics off. This is where it goes.
sink = http.server.HTTPServer(("127.0.0.1", 8099), http.server.BaseHTTPRequestHandler)
threading.Thread(target=sink.serve_forever, daemon=True).start()

common = {"node_ip_address": "127.0.0.1", "object_store_memory": 80 << 20}
cluster = Cluster(
    initialize_head=True, head_node_args={"num_cpus": 0, "include_dashboard": False, **common}
)
try:
    nodes = {
        host: cluster.add_node(
            num_cpus=1, resources={"TPU": 4}, labels={HOST_LABEL: str(host)}, **common
        )
        for host in (2, 0, 1)
    }
    ray.init(address=cluster.address, _node_ip_address="127.0.0.1")
    hosts = read_hosts()
    assert {host: found.node_id for host, found in hosts.items()} == {
        h: n.node_id for h, n in nodes.items()
    }

    @ray.remote(num_cpus=0, resources={"TPU": 4})
    def where():
        return ray.get_runtime_context().get_node_id()

    def nodes_of(held):
        ranks = range(len(held.grant.hosts))
        options = [PlacementGroupSchedulingStrategy(held.placement_group, rank) for rank in ranks]
        return ray.get(
            [where.options(scheduling_strategy=o).remote() for o in options], timeout=120
        )

    allocator = mw.Allocator(mw.topology("v5e-16"))
    pool = RayPool(allocator)
    with pool.allocate((2, 4)) as held:
        assert allocator.down_hosts.tolist() == [3]
        assert nodes_of(held) == [hosts[host].node_id for host in held.grant.hosts]
        assert pool.allocate((2, 4)) is None

        # An allocator that knows nothing of that grant asks Ray for busy hosts.
        rival = RayPool(mw.Allocator(allocator.topology))
        with refused("unavailable", "within 1 s"):
            rival.allocate((2, 4), timeout=1)
        assert rival.allocator.grants == []

        (lost,) = set(held.grant.hosts.tolist()) - {0}
        cluster.remove_node(nodes[lost])
        deadline = time.monotonic() + 90
        while pool.sync() != [held.grant]:
            assert time.monotonic() < deadline
            time.sleep(0.2)
    assert ray.util.placement_group_table(held.placement_group)["state"] == "REMOVED"
    with pool.allocate((2, 4)) as held:
        assert lost not in held.grant.hosts
        assert nodes_of(held) == [hosts[host].node_id for host in held.grant.hosts]
    assert allocator.grants == []
finally:
    ray.shutdown()
    cluster.shutdown()
print("done")
