import inspect
from pathlib import Path

import pytest
from jax.experimental import mesh_utils

import meshwright as mw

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
