"""Whatever was released is still there, and is called in the same way. More may be added."""

import re
import subprocess
from pathlib import Path

import pytest

import meshwright as mw
from support import DATA, ROOT, interface, released
from support.building import run

POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


@pytest.fixture(scope="module")
def today():
    return interface.python_interface()


def assert_takes_the_same_calls(old, new):
    required = {name for name, _, default in old if default is None}  # These may gain a default.
    new = [[name, kind, None if name in required else default] for name, kind, default in new]
    positional = [parameter for parameter in old if parameter[1] in POSITIONAL]
    assert new[: len(positional)] == positional
    assert [parameter for parameter in old if parameter not in new] == []
    for name, kind, default in (parameter for parameter in new if parameter not in old):
        assert default is not None or kind.startswith("VAR_"), f"{name} is new and required"


@pytest.mark.parametrize(("name", "old"), released("python").items(), ids=released("python"))
def test_python(name, old, today):
    new = today[name]
    assert_takes_the_same_calls(old.get("parameters", []), new.get("parameters", []))
    assert set(old.get("bases", ())) <= set(new.get("bases", ()))
    assert set(old.get("fields", ())) <= set(new.get("fields", ()))
    assert (old.get("tuple"), old.get("value")) == (new.get("tuple"), new.get("value"))
    assert ("parameters" in old) == ("parameters" in new)


def test_the_command_line():
    now = interface.command_line()
    for flag, old in released("commands").items():
        new = now[flag]
        assert (new["nargs"], new["default"]) == (old["nargs"], old["default"]), flag
        assert set(old["choices"]) <= set(new["choices"]) or not new["choices"], flag
    required = {flag for flag, new in now.items() if new["required"]}
    was_required = {flag for flag, old in released("commands").items() if old["required"]}
    commands = {flag.rpartition(" ")[0] for flag in released("commands")}
    assert {flag for flag in required if flag.rpartition(" ")[0] in commands} <= was_required


def test_error_kinds():
    assert released("kinds").keys() <= set(interface.error_kinds(ROOT))


def test_the_servers_methods_and_fields():
    def statements(path):
        text = re.sub("//.*", "", path.read_text())
        blocks = re.findall(r"(\w+) {(.*?)}", text, re.DOTALL)
        return {(name, line.strip()) for name, body in blocks for line in body.split(";")}

    current = Path(mw.rpc.__file__).with_name("cache.proto")
    assert statements(DATA / "released/cache.proto") <= statements(current)


def test_cpp_functions():
    """csrc/tests/released.cpp does the same for the structs and enums."""
    now = interface.linked_symbols()
    assert [name for symbol, name in released("symbols").items() if symbol not in now] == []


def test_the_c_table_only_grows_at_its_end():
    def declarations(path):
        text = re.sub(r"(?s)/\*.*?\*/", "", Path(path).read_text())
        bodies = (re.search(rf"(?s){name} {{(.*?)}}", text)[1] for name in ("mw_status", "mw_api"))
        return [" ".join(body.split()) for body in bodies]

    old = declarations(DATA / "released/meshwright.h")
    new = declarations(f"{mw.get_include()}/meshwright/meshwright.h")
    assert [now[: len(then)] for now, then in zip(new, old, strict=True)] == old


def test_a_program_compiled_with_the_released_c_header(tmp_path):
    program, library = tmp_path / "program", Path(mw.get_include()).with_name("lib")
    source = (DATA / "released/program.c", "-I", DATA / "released")
    run("cc", *source, "-L", library, "-lmeshwright_core", "-lstdc++", "-lm", "-o", program)
    assert subprocess.check_output(program, text=True) == "7 7 3,1 2 hops; hosts 4; 0 3\n"
