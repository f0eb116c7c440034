import json
import sys
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import meshwright as mw
from support import DATA, outcome, refused, rows

FORMS = sorted((DATA / "forms").iterdir())
ENV = dict(line.split("=") for line in (DATA / "forms/gke.env").read_text().split())

SAVED = {
    "clean": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-le"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "blank rows": lambda text: ("\n" + text.replace("\n", "  \n\n")).encode(),
    "title": lambda text: f"Our caf\xe9's slice, saved today\n{text}".encode("cp1252"),
    "upper case": lambda text: text.upper().encode(),
    "lower case": lambda text: text.lower().encode(),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("form", FORMS, ids=lambda path: path.name)
def test_every_form_however_it_was_saved(form, saved, tmp_path):
    path = tmp_path / "anything"
    path.write_bytes(SAVED[saved](form.read_text()))
    assert mw.load_topology(path) == mw.load_topology(form)
    assert rows(mw.load_topology(path)) == rows(mw.topology("v5p-32"))


@pytest.mark.parametrize("form", FORMS, ids=lambda path: path.name)
def test_every_reader_takes_links_and_a_generation(form):
    topo = mw.load_topology(form, wrap=(False, False, True), generation="v5p")
    assert (topo.wrap, topo.generation) == ((False, False, True), "v5p")
    with pytest.raises(mw.ArgumentError, match="contradicts|one chip deep"):
        mw.load_topology(form, generation="v5e")
    assert mw.load_topology(form, twisted=True).twisted


@pytest.mark.parametrize("form", [*FORMS, DATA / "formats/topology-v1.json"], ids=lambda p: p.name)
@given(st.integers(0, 900), st.integers(0, 30), st.text('0189-x,:[]{}"\n n', max_size=4))
def test_damage_is_our_error_and_names_no_project(form, start, length, insert):
    text = form.read_text()
    start %= len(text)
    try:
        found = mw.parse_topology(text[:start] + insert + text[start + length :])
    except mw.Error as error:
        found = str(error)
    assert "secret-project" not in str(found)


@pytest.mark.parametrize(
    ("changes", "other"),
    [
        ({"TPU_TOPOLOGY": "2x4x2"}, "TPU_HOST_BOUNDS"),
        ({"TPU_ACCELERATOR_TYPE": "v5p-64"}, "TPU_TOPOLOGY"),
        ({"HOST_BOUNDS": "1,2,2"}, "TPU_HOST_BOUNDS"),
        ({"TYPE": "V4"}, "TPU_ACCELERATOR_TYPE"),
        ({"TPU_WORKER_HOSTNAMES": "a,b,c"}, "TPU_HOST_BOUNDS"),
        ({"TPU_WORKER_ID": "4"}, "TPU_WORKER_HOSTNAMES"),
        ({"TPU_TOPOLOGY_ALT": "true"}, "TPU_TOPOLOGY_WRAP"),
        ({"TPU_PROCESS_BOUNDS": "1,1,3"}, "TPU_TOPOLOGY"),
        ({"MEGASCALE_SLICE_ID": "2", "MEGASCALE_NUM_SLICES": "2"}, "MEGASCALE_NUM_SLICES"),
    ],
)
def test_contradictions_name_both_fields(changes, other):
    with refused("contradiction", next(iter(changes))) as caught:
        mw.topology_from_env(ENV | changes)
    assert other in str(caught.value)


def test_partial_environments():
    read = mw.topology_from_env
    assert read({"TPU_ACCELERATOR_TYPE": "v5p-128", "TYPE": "other"}) == mw.topology("v5p-128")
    assert read({"ACCELERATOR_TYPE": "v6e-8", "TPU_WORKER_HOSTNAMES": "localhost"}).num_hosts == 1
    assert read({"ACCELERATOR_TYPE": "v4-256", "ALT": "true"}) == mw.topology("v4:4x4x8_twisted")
    assert read("export TPU_TOPOLOGY='4x4x4' # no type") == mw.Topology((4, 4, 4))
    assert read(ENV | {"MEGASCALE_NUM_SLICES": "2"}) == mw.topology("v5p-32", num_slices=2)
    with refused("missing_field"):
        read({"TPU_WORKER_ID": "0"})
    with refused("bad_field", "TPU_TOPOLOGY_WRAP"):
        read(ENV | {"TPU_TOPOLOGY_WRAP": "maybe"})


def test_a_host_divided_into_processes():
    env = {"TPU_ACCELERATOR_TYPE": "v4-8", "TPU_CHIPS_PER_PROCESS_BOUNDS": "1,1,1"}
    assert mw.topology_from_env(env | {"TPU_PROCESS_BOUNDS": "2,2,1"}).num_hosts == 4
    assert mw.topology_from_env(env | {"TPU_PROCESS_BOUNDS": "1,1,1"}).bounds == (1, 1, 1)


def test_worker_id_and_process_index_are_both_kept():
    local = mw.parse_topology("TPU_8(process=2,(0,2,0,0)) TPU_9(process=2,(1,2,0,0))")
    worker = mw.worker_from_env(ENV | {"TPU_WORKER_ID": "0"})
    assert (worker.worker_id, worker.hostnames[0]) == (0, "w-0.test")
    assert (local.hosts.tolist(), local.origin, local.bounds) == ([2, 2], (0, 2, 0), (2, 1, 1))


def test_catalogue_wrap_needs_the_origin():
    def devices(shift):
        return [
            SimpleNamespace(
                id=i,
                process_index=h,
                coords=(x + shift, y, z),
                core_on_chip=c,
                device_kind="TPU v4",
            )
            for i, h, x, y, z, c in rows(mw.topology("v4-128"))
        ]

    assert mw.topology_from_devices(devices(0)).wrap == (True, True, True)
    assert mw.topology_from_devices(devices(4)).wrap == (False, False, False)
    with refused("topology_duplicate"):
        mw.topology_from_devices(devices(0) * 2)
    with refused("not_a_tpu_device"):
        mw.topology_from_devices([SimpleNamespace(id=0, process_index=0)])


def test_printed_slices_get_their_global_numbers():
    text = ", ".join(
        f"MegaScalePjRtDevice(wrapped=TpuDevice(id={i}, process_index={h}, coords=({x},{y},{z}), "
        f"core_on_chip={c}), slice_id={s})"
        for s in range(3)
        for i, h, x, y, z, c in rows(mw.topology("v5e-8"))
    )
    found = mw.parse_topology(f"array([{text}], dtype=object)\n" * 2, generation="v5e")
    assert found == mw.topology("v5e-8", num_slices=3)
    assert found.id_to_slice(300_001) == 2


@pytest.mark.parametrize("damage", ["TpuDevice(id=99, proc\n", "..., "])
def test_incomplete_device_lists_are_refused(damage):
    text = (DATA / "forms/devices.log").read_text()
    with refused("malformed_devices", "line 5"):
        mw.parse_topology(text.replace("TpuDevice(id=4,", damage + "TpuDevice(id=4,"))


def test_gcloud_shape_outranks_the_default_and_must_agree():
    node = {"acceleratorType": "v4-2048", "acceleratorConfig": {"topology": "4x4x64"}}
    assert mw.parse_topology(json.dumps(node)).bounds == (4, 4, 64)
    with refused("contradiction", "acceleratorType.*acceleratorConfig.topology"):
        mw.parse_topology(json.dumps(node | {"acceleratorType": "v4-8"}))
    with refused("ambiguous"):
        mw.parse_topology(json.dumps([node, node]))


def test_yaml_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "yaml", None)
    with refused("missing_extra", r"\[yaml\]"):
        mw.load_topology(DATA / "forms/node.yaml")


@pytest.mark.parametrize(
    ("change", "kind"),
    [
        ({"version": 2}, "unsupported_version"),
        ({"num_hosts": 9}, "contradiction"),
        ({"devices": 3}, "bad_field"),
        ({"devices": [{"id": 0}]}, "missing_field"),
    ],
)
def test_damaged_json(change, kind):
    text = json.dumps(json.loads(mw.topology("v4-8").to_json()) | change)
    assert outcome(lambda: mw.parse_topology(text)) == {"error": kind}


def test_unusable_files(tmp_path):
    with pytest.raises(FileNotFoundError):
        mw.load_topology(tmp_path / "absent")
    with refused("file_error"):
        mw.load_topology(tmp_path)
    for content in ("", "hello there"):
        with refused("unknown_format"):
            mw.parse_topology(content)


@pytest.mark.parametrize(
    "encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_text_pasted_from_a_word_processor(encoding):
    text = "export\xa0TPU_ACCELERATOR_TYPE=\u201cv5p-256\u201d\r\n"
    text += "TPU_TOPOLOGY:\xa0\u20184\xd78\xd74\u2019"
    assert mw.parse_topology(text.encode(encoding)) == mw.topology("v5p:4x8x4")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_wide_text_cut_inside_a_character(encoding):
    with refused("bad_encoding"):
        mw.parse_topology("v5e:16x16".encode(encoding)[:-1])
