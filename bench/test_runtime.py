import numpy as np
import pytest
from numpy.testing import assert_array_equal

import meshwright as mw
from meshwright.runtime import CustomDevice, DeviceHandler, LocalSystem, Op, Tensor
from racing import Limit


class Echo(CustomDevice):
    def execute(self, op):
        return op

    copy_to = copy_from = execute


@pytest.mark.parametrize("by_name", [True, False])
def test_dispatch(race, by_name):
    device, handler = Echo("/job:w/replica:0/task:0/device:ECHO:0"), DeviceHandler()
    handler.register(device)
    table, name = {device.name: device}, device.name
    op = Op("op", abs, [1], name) if by_name else Op("op", abs, [Tensor(1, device)])
    ops = [op] * 1000
    assert handler.execute(op) is op

    def ours():
        for op in ops:
            handler.execute(op)

    def direct():
        for op in ops:
            table[name].execute(op)

    work = f"Dispatch by {'name' if by_name else 'input'}, 1,000 ops"
    race(work, ours, Limit("a dict lookup and a call", direct))


def test_conversions(race):
    topo = mw.topology("v5p:16x20x28", devices_per_chip=2)
    ids = np.random.default_rng(0).integers(topo.num_devices, size=4096, dtype=np.int32)
    with LocalSystem(topo) as system:
        coords = system.core_ids_to_locations(ids)
        assert_array_equal(system.core_locations_to_ids(coords), ids)
        race(
            "A system's conversions, 4,096 each way",
            lambda: (system.core_ids_to_locations(ids), system.core_locations_to_ids(coords)),
            Limit("the topology's", lambda: (topo.ids_to_coords(ids), topo.coords_to_ids(coords))),
        )
