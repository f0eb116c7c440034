import inspect
import re
from pathlib import Path

import pytest
from jax.experimental import mesh_utils

import meshwright as mw
from support import ROOT

HERE = Path(__file__).parent


@pytest.mark.parametrize("name", ["create_device_mesh", "create_hybrid_device_mesh"])
def test_signatures_are_jaxs(name):
    def shape(module):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        return [(p.name, p.kind, p.default) for p in parameters]

    assert shape(mw.jax) == shape(mesh_utils)


@pytest.mark.parametrize("script", ["on_libtpu.py", "on_cpu_devices.py"])
def test_with_real_jax_devices(script, run_isolated):
    assert run_isolated(HERE / script).endswith("done\n")


def test_each_host_loads_its_own_rows(run_isolated):
    """The 16 hosts of eight devices are real processes, joined by jax.distributed."""
    printed = run_isolated(HERE / "on_loading_processes.py", "tpu7x-128", "32x4", "2x64", "4x8x4")
    assert printed.endswith("done\n")


def test_the_example_plans_for_its_program_and_compiles_again(run_isolated):
    same, times = run_isolated(ROOT / "examples/expert_model.py").splitlines()[-2:]
    before, after = map(float, re.findall(r"([\d.]+) ms", times))
    assert same.endswith("True")
    assert after < 0.8 * before
