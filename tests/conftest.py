import os

import hypothesis
import pytest

import meshwright as mw
from meshwright.cli import main
from support import isolation

os.environ.update(isolation.SETTINGS)  # JAX in this process uses CPU devices, and probes nothing.

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "run_isolated" in item.fixturenames:
            item.add_marker(pytest.mark.isolated)


@pytest.fixture
def run_isolated():
    """Run a script with loopback alone. Asking for this puts a test in the set `isolated`."""
    return isolation.run_isolated


@pytest.fixture(params=mw.kernel_paths())
def kernel_path(request):
    """Run a test on every kernel path that this processor has."""
    before = mw.kernel_path()
    mw.set_kernel_path(request.param)
    yield request.param
    mw.set_kernel_path(before)


@pytest.fixture(params=[1, 3])
def max_threads(request):
    mw.set_max_threads(request.param)
    yield request.param
    mw.set_max_threads(1)


@pytest.fixture
def cli(capsys):
    """Run the command line, check its status, and return what it printed."""

    def run(*args, status=0):
        assert main([str(arg) for arg in args]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return run
