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
GROUPS = """HloModule m, num_partitions=8
%all-reduce-scatter (p: s4[8]) -> s4[8] {
  %p = s4[8]{0:E(4)} parameter(0)
  ROOT %r = s4[8] all-reduce(%p), replica_groups=[2,4]<=[4,2]T(1,0)
}
ENTRY %e {
  %x = bf16[<=2,3] parameter(0), metadata={op_name="a\\"b"}
  %f = s4[2] fusion(%x), calls=%all-reduce-scatter
  %a = f32[8] all-to-all(%x), replica_groups=mesh['a'=4,'b'=2], device_ids=([2,4]T(1,0)) {'a':(1)2}
  %g = (f32[2], f32[8]) all-gather-start(%x), replica_groups={{0,1},{2,3}}
  %s = (f32[2], f32[2]) collective-permute-start(%x), source_target_pairs={{0,1}}
  %d = f32[2] collective-permute-done(%s)
  %k = f32[2] custom-call(%x), backend_config={"has_communication":true}
}"""
LOOP = """HloModule m, num_partitions=8
test {
  s = (s32[]) parameter(0)
  i = s32[] get-tuple-element(s), index=0
  n = s32[] constant(9)
  ROOT t = pred[] compare(i, n), direction=LT
}
step {
  s = (s32[]) parameter(0)
  i = s32[] get-tuple-element(s), index=0
  g = s32[8] all-gather(i), frontend_attributes={chain_id="0"}
  n = s32[] constant(2)
  j = s32[] add(i, n)
  ROOT t = (s32[]) tuple(j)
}
ENTRY e {
  z = s32[] constant(0)
  s = (s32[]) tuple(z)
  w = (s32[]) while(s), condition=test, body=step
  c = (s32[]) conditional(z, s), branch_computations={step}
}"""
TRANSFER = """HloModule m, num_partitions=4
ENTRY e {
  x = f32[2] parameter(0)
  s = (f32[2], u32[], token[]) send(x, t), frontend_attributes={@}
  r = (f32[4], u32[], token[]) recv(t), frontend_attributes={@}
}"""
TARGETS = {"ALL_GATHER": '"{1,2}x{0:3}"', "ONE_TO_ONE": "{{100001->200000}}"}
transfers = [
    TRANSFER.replace(
        "@",
        f'_xla_host_transfer_rendezvous="r",_xla_megascale_target={target},'
        f'_xla_megascale_transfer_type="{kind}"',
    )
    for kind, target in TARGETS.items()
]
stored = mw.read_traffic(GROUPS, {"a": 4, "b": 2})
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
    "program_traffic": [text.encode() for text in (GROUPS, LOOP, *transfers, stored.to_json())],
    "saved_plans": [
        (DATA / "formats/plan-v1.json").read_bytes(),
        mw.plan_mesh(mw.topology("v5e-4", num_slices=2), [4, 2], weights=[1, 2]).to_json().encode(),
    ],
    "rpc_messages": [
        b"\n\3k:0\x18\1",
        b"\xff\xff".join(messages.write_chunks(new_entry("k", [b"a", b"bc"]))),
    ],
}
for name, inputs in samples.items():
    (folder := Path(sys.argv[1], name)).mkdir(parents=True, exist_ok=True)
    for number, data in enumerate(inputs):
        (folder / str(number)).write_bytes(data)
