from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.mark.parametrize("script", ["on_jax_cache.py", "on_aot.py", "on_libtpu_aot.py"])
def test_with_jax(script, tmp_path, run_isolated):
    assert run_isolated(HERE / script, tmp_path).endswith("done\n")
