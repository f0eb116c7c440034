import hashlib
import json
from types import SimpleNamespace

import pytest

import meshwright as mw
from meshwright.catalogue import registry
from support import recorded, refused, rows


@pytest.mark.parametrize("case", recorded("slices"), ids=lambda case: case["libtpu_name"])
def test_slices_match_libtpu(case):
    found = mw.topology(
        case["libtpu_name"],
        chips_per_host_bounds=case["chips_per_host_bounds"],
        devices_per_chip=case["devices_per_chip"],
        num_slices=case["num_slices"],
    )
    if case["num_slices"] == 1:
        first, devices = found, rows(found)
    else:
        first, devices = found[0], [[*row, s] for s, part in enumerate(found) for row in rows(part)]
    digest = hashlib.sha256(json.dumps(devices, separators=(",", ":")).encode()).hexdigest()
    assert digest == case["devices_sha256"]
    assert (found.num_devices, found.num_hosts) == (case["num_devices"], case["num_processes"])
    assert (list(first.wrap), first.twisted) == (case["wrap"], case["twisted"])
    assert first.generation == case["generation"] == mw.generation(case["device_kind"]).name
    assert sorted(first.bounds) in map(sorted, mw.legal_shapes(case["accelerator_type"]))
    if case["default_topology"]:
        assert mw.topology(case["accelerator_type"]).bounds == first.bounds
    if len(devices) <= 1024:
        live = [
            SimpleNamespace(
                id=i, process_index=host, coords=[x, y, z], core_on_chip=core,
                device_kind=case["device_kind"], slice_index=index[0] if index else 0,
            )
            for i, host, x, y, z, core, *index in reversed(case["devices"])
        ]  # fmt: skip
        assert mw.topology_from_devices(live, twisted=case["twisted"]) == found


@pytest.mark.parametrize(
    ("spellings", "generation", "bounds", "devices", "hosts"),
    [
        ("v2-32 tpu-v2-32", "v2", (4, 4, 1), 32, 4),
        ("v3-32 tpu-v3-slice:4x4", "v3", (4, 4, 1), 32, 4),
        ("v4-16 TPU-v4-16-head tpuv4:2x2x2 ct4p-hightpu-4t:2x2x2", "v4", (2, 2, 2), 8, 2),
        (
            "v5e-16 v5litepod-16 v5lite-16 tpuv5e:4x4 tpu-v5-lite-podslice:4x4",
            "v5e",
            (4, 4, 1),
            16,
            4,
        ),
        ("v5p-8", "v5p", (2, 2, 1), 4, 1),
        ("v5p-32 V5P-32 v5:2x2x4 tpuv5:2x2x4 v5p-2X2X4", "v5p", (2, 2, 4), 16, 4),
        ("v5p-4x8x68", "v5p", (4, 8, 68), 2176, 544),
        ("v6e-8 tpuv6e:2x4 ct6e-standard-4t:2x4", "v6e", (2, 4, 1), 8, 2),
        ("v6e-8-1 ct6e-standard-8t:2x4", "v6e", (2, 4, 1), 8, 1),
        ("tpu7x-16 v7x-16 7x-16 TPU7x:2x2x2", "tpu7x", (2, 2, 2), 16, 2),
        ("tpu7x-2 tpu7x-standard-1t:1x1x1", "tpu7x", (1, 1, 1), 2, 1),
        ("tpu7x-4x8x32", "tpu7x", (4, 8, 32), 2048, 256),
    ],
)
def test_spellings(spellings, generation, bounds, devices, hosts):
    for topo in map(mw.topology, spellings.split()):
        assert (topo.generation, topo.bounds) == (generation, bounds)
        assert (topo.num_devices, topo.num_hosts) == (devices, hosts)


def test_one_size_has_several_shapes():
    default, *others = mw.legal_shapes("tpu7x-2048")
    assert (default, set(others)) == ((8, 8, 16), {(4, 4, 64), (4, 8, 32), (4, 16, 16)})


@pytest.mark.parametrize(
    ("name", "kind", "advice"),
    [
        ("v5p-100", "unknown_size", "v5p-128 or v5p-64"),
        ("v5p-129", "unknown_size", "v5p-128"),
        ("v5e-512", "unknown_size", "v5e-256"),
        ("v4-999999999999", "unknown_size", "v4-8192"),
        ("v5litpod-16", "unknown_generation", "v5e-16"),
        ("v5p128", "bad_topology_name", "v5p-128"),
        ("TPU-V4", "bad_topology_name", "v4-128"),
        ("", "bad_topology_name", "v5p-128"),
        ("v5e:4x4x4", "bad_shape", "v5e:8x8"),
        ("v4:3x4x4", "bad_shape", "v4:4x4x4"),
        ("v4:4x4x4x4", "bad_shape", "4x4x8"),
        ("v4:4x4x4_twisted", "bad_twist", "4x4x8"),
        ("v6e-16-1", "bad_host_bounds", "16 chips"),
    ],
)
def test_wrong_names_get_advice(name, kind, advice):
    with refused(kind, advice):
        mw.topology(name)


@pytest.mark.parametrize(
    ("name", "suggestion"),
    [
        ("v4:2x4x2", "v4:2x2x4"),
        ("v5p:8x4x4", "v5p:4x4x8"),
        ("v5p:16x20x28", "v5p:16x16x24"),
        ("v5e:2x8", "v5e:4x4"),
        ("v4:8x4x4", None),
        ("v4:4x4x64", None),
        ("v5p:4x8x8_twisted", None),
    ],
)
def test_describing_is_apart_from_selling(name, suggestion):
    offer = mw.cloud_offer(name)
    assert (bool(offer), offer.suggestion) == (suggestion is None, suggestion)
    assert "x".join(map(str, mw.topology(name).bounds)).removesuffix("x1") in name


def test_users_add_generations(tmp_path, monkeypatch, cli):
    monkeypatch.setattr(registry, "_by_spelling", dict(registry._by_spelling))
    path = tmp_path / "more.json"
    new = {"name": "tpu8i", "cores_per_chip": 2, "pod_chips": 1024, "cube_size": 4}
    path.write_text(json.dumps({"generations": [new, {**new, "name": "v5"}]}))
    with refused("name_taken"):
        mw.load_generations(path)
    with refused("unknown_generation"):
        mw.generation("TPU8i")
    path.write_text(json.dumps({"generations": [new]}), "utf-8-sig")
    assert "tpu8i 4x4x8" in cli("show", "v8i-256", "--catalogue", path)
    mw.register_generation(mw.Generation(**{**new, "devices_per_chip": 2}), replace=True)
    assert mw.topology("TPU8i-128").num_devices == 128
    path.write_text(json.dumps({"generations": [{**new, "colour": "red"}]}))
    with refused("bad_field", "colour"):
        mw.load_generations(path)
