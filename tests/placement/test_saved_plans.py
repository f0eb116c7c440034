import json
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import meshwright as mw
from support import DATA, refused

TRAFFIC = mw.Traffic([4, 8], [mw.Collective("all-to-all", 1 << 20, 1)])
UNLIKE = mw.MultiSlice([mw.topology("v5p:4x4x16"), mw.topology("v5p:4x8x8", num_slices=2)[1]])
PLANS = [
    mw.plan_mesh(mw.topology("v5e-1"), []),
    mw.plan_mesh(mw.topology("v5e-32"), {"a": 4, "b": 8}, traffic=TRAFFIC),
    mw.plan_mesh(mw.topology("v5e-64").subslice((4, 4), (4, 4)), [2, 8], weights=[3, 1]),
    mw.plan_mesh(mw.topology("tpu7x:4x4x8_twisted"), [-1, 4], collectives=["all-to-all", None]),
    mw.plan_mesh(mw.topology("v4-16", num_slices=6), {"a": 4, "b": 1, "c": 12}, across=("a", "c")),
    mw.plan_mesh(mw.topology("v5e-16"), (2, 4, 2)),
    mw.plan_mesh(UNLIKE, (32, 16)),
]
ADDED_SINCE_THE_FIRST_RELEASE = ("ordinals", "seconds", "weights", "collectives", "slices")


@pytest.mark.parametrize("plan", PLANS, ids=range(len(PLANS)))
def test_a_plan_comes_back_whole(plan, tmp_path):
    path = tmp_path / "plan.json"
    path.write_bytes(f"my plan\n{plan.to_json()}\n".replace("\n", "\r\n").encode("utf-16"))
    assert mw.load_plan(path) == mw.MeshPlan.from_json(plan.to_json()) == plan
    assert mw.load_topology(path) == plan.topology


def test_a_file_of_the_first_release():
    plan = mw.load_plan(DATA / "formats/plan-v1.json")
    then, now = json.loads((DATA / "formats/plan-v1.json").read_text()), json.loads(plan.to_json())
    assert plan.topology == mw.topology("v5e-8", num_slices=2)
    assert then == {key: now.get(key, {}) for key in then}


@pytest.mark.parametrize("runs", ["permute", ("all_reduce", "all_gather"), None])
def test_what_such_a_file_ran_follows_from_its_costs(runs):
    plan = mw.plan_mesh(mw.topology("v5p-128"), [4, 1, 16], collectives=[None, None, runs])
    document = json.loads(plan.to_json())
    old = {key: document[key] for key in document if key not in ADDED_SINCE_THE_FIRST_RELEASE}
    loaded = mw.MeshPlan.from_json(json.dumps(old))
    assert (loaded.topology, loaded.mesh) == (plan.topology, plan.mesh)
    assert [axis.cost for axis in loaded.score.axes] == [axis.cost for axis in plan.score.axes]


def test_such_a_file_shows_unlike_slices_by_their_coordinates():
    document = json.loads(PLANS[-1].to_json())
    old = {key: document[key] for key in document if key not in ADDED_SINCE_THE_FIRST_RELEASE}
    loaded = mw.MeshPlan.from_json(json.dumps(old))
    assert (loaded.topology, loaded.mesh) == (UNLIKE, PLANS[-1].mesh)


def test_files_that_are_no_plan():
    document = json.loads(PLANS[1].to_json())
    for change, kind in (
        ({"version": 2}, "unsupported_version"),
        ({"format": "meshwright.topology"}, "unknown_format"),
        ({"ids": np.zeros((4, 8), int).tolist()}, "bad_field"),
        ({"shape": [8, 4]}, "bad_field"),
        ({"twisted": True}, "bad_field"),
        ({"coords": np.roll(document["coords"], 1).tolist()}, "bad_field"),
        ({"cost": 0.5}, "bad_field"),
        ({"seconds": "x"}, "bad_field"),
    ):
        with refused(kind):
            mw.MeshPlan.from_json(json.dumps(document | change))


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)


@settings(max_examples=600)
@given(
    st.sampled_from([PLANS[1].to_json(), (DATA / "formats/plan-v1.json").read_text()]), st.data()
)
def test_damage_anywhere_gives_a_plan_or_a_format_error(text, data):
    node = document = json.loads(text)
    while True:
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if not (node[key] and isinstance(node[key], dict | list) and data.draw(st.booleans())):
            break
        node = node[key]
    node[key] = data.draw(JSON)
    try:
        plan = mw.MeshPlan.from_json(json.dumps(document))
    except mw.FormatError:
        return
    assert mw.MeshPlan.from_json(plan.to_json()) == plan
    assert plan in {plan}


def test_the_commands(cli, tmp_path):
    path = tmp_path / "plan.json"
    planned = cli("plan", "v5e-16", "--mesh", "-1,4", "--no-compare", "--output", path)
    shown = cli("show", path)
    assert shown.startswith(cli("show", "v5e-16"))
    assert shown.endswith("plan for (axis0=4, axis1=4)\n" + planned.partition("\n")[2])
    assert cli("plan", path, "--mesh", "-1x4", "--no-compare") == planned


def test_any_name_can_be_shown_on_any_terminal_from_a_pipe():
    plan = mw.plan_mesh(mw.topology("v5e-4", num_slices=2), {"donn\xe9es\x1b[31m": 8})
    command = [sys.executable, "-m", "meshwright", "show", "-"]
    printed = subprocess.check_output(
        command, input=plan.to_json().encode(), env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert printed.count(rb"donn\xe9es?[31m") == 3


def test_a_notebook_shows_a_plan():
    assert PLANS[1]._repr_png_().startswith(b"\x89PNG")
    assert mw.plan_mesh(mw.topology("v5p:64x64x16"), [-1])._repr_png_() is None
