"""The examples in the manual are run, and must print what the manual shows."""

import doctest
import re
import shlex

import pytest

import meshwright as mw
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)


def python_examples():
    """Yield each page's examples, but for those that start a server, and then all if any does."""
    for page in PAGES:
        found = blocks(page, "pycon")
        if plain := [block for block in found if "ServerBuilder" not in block]:
            yield pytest.param(plain, id=page.name)
        if plain != found:
            yield pytest.param(found, id=f"{page.name} with servers", marks=pytest.mark.server)


@pytest.mark.parametrize("found", list(python_examples()))
def test_python_examples(found):
    examples = doctest.DocTestParser().get_doctest("\n".join(found), {}, "the page", None, 0)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    assert doctest.DocTestRunner(optionflags=flags).run(examples).failed == 0


@pytest.mark.parametrize("block", [block for page in PAGES for block in blocks(page, "console")])
def test_command_examples(block, cli):
    command, _, shown = block.partition("\n")
    printed = cli(*shlex.split(command.removeprefix("$ meshwright ")))
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    assert doctest.OutputChecker().check_output(shown, printed, flags), printed


def test_the_reference_lists_every_public_name():
    listed = set(re.findall(r"`(\w+)`", (ROOT / "docs/api.md").read_text()))
    modules = (mw, mw.cache, mw.jax, mw.ray, mw.render, mw.rpc, mw.runtime, mw.shapes)
    public = {name for module in modules for name in module.__all__}
    assert public | {name for name in dir(mw.Topology) if name[0] != "_"} <= listed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target
