"""The examples in the manual are run, and must print what the manual shows."""

import doctest
import re
import shlex

import pytest

from support import ROOT, interface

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


def names_in(text):
    return re.findall(r"`([\w.]+)`", text)


def test_the_reference_lists_every_public_name():
    listed = set(names_in((ROOT / "docs/api.md").read_text().partition("## Classes")[0]))
    assert {name.rpartition(".")[2] for name in interface.public_names()} <= listed


def test_the_reference_lists_the_members_of_each_class_and_no_others():
    table = (ROOT / "docs/api.md").read_text().partition("## Classes")[2]
    rows = (names_in(line) for line in table.splitlines() if line.startswith("| `"))
    assert {name: sorted(members) for name, *members in rows} == {
        name: interface.members(value)
        for name, value in interface.public_names().items()
        if isinstance(value, type) and not issubclass(value, Exception)
    }


def test_the_reference_lists_each_error_kind_once():
    tables = (ROOT / "docs/errors.md").read_text().partition("## Kinds")[2]
    cells = (line.split("|")[1] for line in tables.splitlines() if line.startswith("| `"))
    assert sorted(names_in(" ".join(cells))) == interface.error_kinds(ROOT)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target
