import importlib
import pickle
import subprocess
import sys

import pytest

import meshwright as mw
from meshwright import _core
from support import ROOT, refused

NATIVE_CLASSES = [value for value in vars(_core).values() if isinstance(value, type)]


def test_every_public_name_resolves():
    assert all(getattr(mw, name) is not None for name in mw.__all__)
    assert not hasattr(mw, "nothing")


def test_import_is_quiet_and_needs_only_numpy():
    script = (
        "import sys, threading, numpy; before = set(sys.modules)\n"
        "import meshwright as mw; [getattr(mw, name) for name in dir(mw)]\n"
        "new = {name.split('.')[0] for name in set(sys.modules) - before}\n"
        "print(sorted(new - sys.stdlib_module_names - {'numpy'}), threading.active_count())"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("['meshwright'] 1\n", "")


def test_stubs_match_the_extension(tmp_path):
    allowed = ROOT / "tests/data/stubtest-allowlist.txt"
    command = [sys.executable, "-m", "mypy.stubtest", "meshwright._core", "--allowlist", allowed]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("native", NATIVE_CLASSES)
def test_a_bare_new_is_harmless(native):
    bare = native.__new__(native)
    properties = [name for name, value in vars(native).items() if isinstance(value, property)]
    for name in properties:
        with refused("uninitialized"):
            getattr(bare, name)
    with pytest.raises(TypeError):
        bare.__class__ = mw.DeviceName if native is mw.Topology else mw.Topology


def test_errors_survive_pickling():
    with refused("unknown_id") as caught:
        mw.topology("v4-8").id_to_coord(9)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), copy.kind, str(copy)) == (
        mw.CoordinateError,
        "unknown_id",
        str(caught.value),
    )


def modules_loaded_by(statement):
    script = f"import sys; {statement}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_a_name_loads_only_what_it_needs():
    loaded = modules_loaded_by("from meshwright.jax import create_device_mesh")
    unwanted = {"sqlite3", "jax", "meshwright.cache", "meshwright.rpc", "meshwright.runtime"}
    assert not loaded & unwanted
    assert not modules_loaded_by("from meshwright import plan_mesh") & {"meshwright.catalogue"}
    assert set(dir(mw.jax)) == set(mw.jax.__all__)


def test_the_modules_of_jax_are_its_attributes():
    names = ["admission", "aot", "cache_hook", "mesh", "system"]
    uses = "; ".join(f"meshwright.jax.{name}" for name in names)
    loaded = modules_loaded_by(f"import meshwright.jax; {uses}")
    assert {f"meshwright.jax.{name}" for name in names} <= loaded


def test_old_module_paths_load_nothing_until_they_are_used():
    scan = "import meshwright, inspect; inspect.getmodule(compile('', 'nowhere', 'exec'))"
    assert "meshwright.slices" not in modules_loaded_by(scan)
    assert importlib.import_module("meshwright.subslices").launch_env is mw.launch_env
    assert mw.multislice.MultiSlice is mw.MultiSlice
    assert not hasattr(mw.multislice, "nothing")


def test_a_private_native_value_refuses_to_be_pickled():
    with refused("bad_type"):
        pickle.dumps(_core.SliceTable([mw.topology("v4-8")]), protocol=0)
