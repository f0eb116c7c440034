"""Imports and includes point one way, and private internals stay in one file."""

import ast
import graphlib
import re
import runpy
from pathlib import Path

import pytest

from support import ROOT

PACKAGE, CORE, BINDINGS = ROOT / "src/meshwright", ROOT / "csrc/core", ROOT / "csrc/bindings"
HEADERS = ROOT / "csrc/include/meshwright"

# Each may use itself and those on earlier lines.
PYTHON_LAYERS = """
    errors _core _moved
    _base embedding
    slices shapes
    assignment catalogue
    placement
    readers allocation runtime cache
    rpc ray render
    jax
    cli
    __init__ __main__ _hooks
"""
CORE_LAYERS = """
    base
    kernels
    topology shapes mesh
    assignment traversal
    placement allocation
    c_api
"""
AREA_OF_HEADER = {
    header: area
    for area, headers in {
        "base": "error geometry",
        "kernels": "kernel_path",
        "topology": "catalogue int_map multislice protos topology",
        "shapes": "buckets padding ragged shapes",
        "mesh": "mesh",
        "assignment": "assignment device_name resolve",
        "traversal": "traversal",
        "placement": "placement traffic",
        "allocation": "allocator",
        "c_api": "meshwright",
    }.items()
    for header in headers.split()
}
OPTIONAL_PACKAGES = {"etils", "grpc", "jax", "matplotlib", "ml_dtypes", "ray", "rich", "yaml"}


def upward(edges, layers):
    """Return the edges between areas that do not lead to an earlier layer."""
    level = {area: n for n, line in enumerate(layers.splitlines()) for area in line.split()}
    return sorted((a, b) for a, b in edges if a != b and level[b] >= level[a])


def module_of(path):
    return ".".join(path.relative_to(PACKAGE).with_suffix("").parts)


def imports_of(path):
    """Yield the package's own modules that a file imports, wherever in the file it does."""
    for node in ast.walk(ast.parse(path.read_text())):
        if not (isinstance(node, ast.ImportFrom) and node.level):
            continue
        base = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
        for alias in node.names:
            places = (base / alias.name, base / alias.name / "__init__", base, base / "__init__")
            files = (Path(f"{place}{suffix}") for place in places for suffix in (".py", ".pyi"))
            yield module_of(next(file for file in files if file.exists()))


def includes_of(path):
    return re.findall(r'^#include "(.*)"', path.read_text(), re.MULTILINE)


def area_of(include):
    folder, name = Path(include).parts[0], Path(include).stem
    return AREA_OF_HEADER[name] if folder == "meshwright" else Path(folder).stem


IMPORTS = {module_of(path): set(imports_of(path)) for path in PACKAGE.rglob("*.py")}
INCLUDES = {
    **{str(path.relative_to(CORE)): includes_of(path) for path in CORE.rglob("*.?pp")},
    **{f"meshwright/{path.name}": includes_of(path) for path in HEADERS.iterdir()},
}


def test_imports_point_down():
    edges = {(a.split(".")[0], b.split(".")[0]) for a, used in IMPORTS.items() for b in used}
    assert upward(edges, PYTHON_LAYERS) == []


def test_includes_point_down():
    edges = {(area_of(a), area_of(b)) for a, used in INCLUDES.items() for b in used}
    assert upward(edges, CORE_LAYERS) == []


@pytest.mark.parametrize("graph", [IMPORTS, INCLUDES], ids=["imports", "includes"])
def test_there_are_no_circles(graph):
    assert set(graphlib.TopologicalSorter(graph).static_order()) >= set(graph)


def test_public_headers_and_searches_stand_alone():
    for file, used in INCLUDES.items():
        if file.startswith("meshwright/"):
            assert all(name.startswith("meshwright/") for name in used), file
        if file.startswith("placement/search/"):
            models = ("placement/cost/", "placement/timing/")
            assert not any(name.startswith(models) for name in used), file


def test_no_module_imports_an_optional_package_or_this_one_by_name():
    for path in PACKAGE.rglob("*.py"):
        for node in ast.parse(path.read_text()).body:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            names += [node.module] if isinstance(node, ast.ImportFrom) and not node.level else []
            assert not {name.split(".")[0] for name in names} & {*OPTIONAL_PACKAGES, "meshwright"}


def test_private_internals_are_in_one_file():
    private = re.compile(r"(py|pybind11)::detail|\b_Py\w|PyUnstable_|ob_digit|tp_flags|m_ml")
    files = [path.name for path in BINDINGS.rglob("*.?pp") if private.search(path.read_text())]
    assert files == ["internals.hpp"]


def test_the_native_module_reaches_python_through_its_hooks():
    source = "".join(path.read_text() for path in BINDINGS.rglob("*.?pp"))
    tree = ast.parse((PACKAGE / "_hooks.py").read_text())
    defined = {node.name for node in tree.body if isinstance(node, ast.FunctionDef)}
    assert set(re.findall(r'\bhook\("(\w+)"\)', source)) == defined
    assert sorted(re.findall(r'module_::import\([^"]*"(.*?)"', source)) == ["._hooks", "numpy"]


def test_the_cores_catalogue_is_written_from_the_json():
    tool = runpy.run_path(ROOT / "tools/write_generations.py")
    assert tool["TABLE"].read_text() == tool["table"](), "run tools/write_generations.py"


def test_only_the_fixture_runs_a_test_in_isolation():
    """Otherwise the test would be in no set, and fail where namespaces are refused."""
    importers = re.compile(r"^(from support\.isolation|from support import .*isolation)", re.M)
    assert [p for p in ROOT.glob("tests/**/test_*.py") if importers.search(p.read_text())] == []
