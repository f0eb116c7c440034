"""Lists what the installed package offers, in a form that can be stored and compared."""

import argparse
import ast
import dataclasses
import importlib
import inspect
import re
import subprocess
from pathlib import Path
from unittest import mock

import meshwright as mw
from meshwright.cli import main

MODULES = ("", "cache", "jax", "ray", "render", "rpc", "runtime", "shapes")
PACKAGE = Path(mw.get_include()).parent
# The kind is the first argument of refuse(), and the second of the other C++ calls that throw.
_KIND_ARGUMENT = re.compile(
    r"\b(?:refuse\(|(?:fail|forbid|check_rank|check_positive)\((?:[^,()]|\([^()]*\))*,)([^,]*),"
)


def public_names():
    """Map `plan_mesh`, `shapes.pad` and so on to their objects."""
    found = {}
    for name in MODULES:
        module = importlib.import_module(f"meshwright.{name}".rstrip("."))
        found |= {f"{name}.{item}".lstrip("."): getattr(module, item) for item in module.__all__}
    return found


def members(cls):
    """The public methods, properties and fields that a class has from this package."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("meshwright")]
    names = {name for base in ours for name in (*vars(base), *inspect.get_annotations(base))}
    return sorted(name for name in names if not name.startswith("_"))


def parameters(call):
    signature = inspect.signature(call)
    return [
        [
            p.name,
            p.kind.name,
            None if p.default is p.empty else re.sub(" at 0x.*", "", repr(p.default)),
        ]
        for p in signature.parameters.values()
        if p.name != "self"
    ]


def _describe_class(cls):
    described = {"bases": [base.__name__ for base in cls.__mro__[1:] if base.__name__[0].isupper()]}
    if cls not in (mw.Grant, mw.Reservation):  # Only an allocator makes these.
        described["parameters"] = parameters(cls)
    if issubclass(cls, tuple):
        described["tuple"] = list(cls._fields)
    if dataclasses.is_dataclass(cls):
        described["fields"] = [f.name for f in dataclasses.fields(cls) if f.name[0] != "_"]
    return described


def python_interface():
    interface = {}
    for name, value in public_names().items():
        if not isinstance(value, type):
            constant = {} if name == "__version__" else {"value": value}
            interface[name] = {"parameters": parameters(value)} if callable(value) else constant
            continue
        interface[name] = _describe_class(value)
        for member in members(value):
            call = getattr(value, member, None)
            interface[f"{name}.{member}"] = (
                {"parameters": parameters(call)} if callable(call) else {}
            )
    return interface


def command_line():
    """Map `plan --mesh`, `show topology` and so on to how they are parsed."""
    with mock.patch.object(argparse.ArgumentParser, "parse_args", autospec=True) as parse:
        main([])
    found, parsers = {}, [parse.call_args.args[0]]
    for parser in parsers:
        for action in parser._actions:
            if isinstance(action.choices, dict):
                parsers.extend(action.choices.values())
                continue
            for flag in action.option_strings or [action.dest]:
                found[f"{parser.prog} {flag}"] = {
                    "nargs": action.nargs,
                    "default": action.default,
                    "required": action.required,
                    "choices": list(action.choices or ()),
                }
    return found


def linked_symbols():
    """The functions in the wheel's static library that the public headers declare."""

    def listed(*options):
        command = ["nm", "--defined-only", "-p", *options, PACKAGE / "lib/libmeshwright_core.a"]
        lines = subprocess.check_output(command, text=True).splitlines()
        return [line.split(" ", 2) for line in lines if line.count(" ") > 1]

    public = re.compile(r"(void )?meshwright::v1::(?!.*(detail|anonymous|lambda))|mw_")
    private = re.compile(r"::(check_length|chip_index|search)\(")
    return {
        mangled: name
        for (_, _, mangled), (_, section, name) in zip(listed(), listed("-C"), strict=True)
        if public.match(name)
        and not private.search(name)
        and (section == "T" or (section == "W" and name.startswith("void ")))
    }


def error_kinds(root):
    """Every kind that the sources under `root` can raise."""
    kinds = {mw.Error("").kind}
    for path in (root / "csrc").rglob("*.[ch]pp"):
        if path.relative_to(root).parts[1] in ("core", "bindings"):
            for argument in _KIND_ARGUMENT.findall(path.read_text()):
                kinds.update(re.findall(r'"(\w+)"', argument))
    for path in (root / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            kinds.update(_kinds_in(node))
    return sorted(kinds)


def _kinds_in(node):
    """Find the kind in `SomeError(message, kind)`, or in a pair `(SomeError, kind)`."""
    match node:
        case ast.Call(func=ast.Name(id=name), args=[_, kind]):
            pass
        case ast.Tuple(elts=[ast.Name(id=name), kind]):
            pass
        case _:
            return []
    texts = [part.value for part in ast.walk(kind) if isinstance(part, ast.Constant)]
    if not re.search("(Error|error_type)$", name) or isinstance(kind, ast.JoinedStr):
        return []
    return [text for text in texts if isinstance(text, str) and text.islower()]
