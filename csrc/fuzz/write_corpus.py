"""Writes a few valid inputs for each fuzzer into the folder given."""

import sys
from pathlib import Path

import meshwright as mw
from meshwright.cache.entry import new_entry
from meshwright.rpc import messages

DATA = Path(__file__).parents[2] / "tests/data"
topo = mw.topology("v3-8")
pools = [
    mw.Allocator(mw.Topology((4, 4, 4), wrap=True), model, cross_seam=True)
    for model in ("box", "cube")
]
for pool in pools:
    pool.allocate((2, 2, 2), end=5)
    pool.mark_down([3])
    pool.reserve((2, 4, 4))
kinds = ("CPU", "TPU", "TPU_SYSTEM")
samples: dict[str, list[bytes]] = {
    "wire_protos": [
        topo.to_bytes() + b"\x2a\x02\x08\x01",
        mw.DeviceAssignment.compact(topo).to_bytes(),
    ],
    "text_protos": [topo.to_text().encode(), (DATA / "forms/topology.pbtxt").read_bytes()],
    "device_names": [
        b"/gpu:*",
        "\n".join(f"/job:w/replica:0/task:0/device:{k}:0" for k in kinds).encode(),
    ],
    "shape_strings": [b"s32[<=3,4]{1,0}", b"bf16[]"],
    "dynamic_buffers": [b"s8[<=2,1]\nab\1\0\0\0\1\0\0\0"],
    "snapshots": [pool.to_bytes()[:-8] for pool in pools],
    "topology_names": [b"v5p-128", b"v4:4x4x8_twisted", b"v6e-8-1", topo.to_json().encode()]
    + [path.read_bytes() for path in (DATA / "forms").iterdir()],
    "inventory_snapshots": [(DATA / "formats/inventory-v1.bin").read_bytes()[5:-4]],
    "rpc_messages": [
        b"\n\3k:0\x18\1",
        b"\xff\xff".join(messages.write_chunks(new_entry("k", [b"a", b"bc"]))),
    ],
}
for name, inputs in samples.items():
    (folder := Path(sys.argv[1], name)).mkdir(parents=True, exist_ok=True)
    for number, data in enumerate(inputs):
        (folder / str(number)).write_bytes(data)
