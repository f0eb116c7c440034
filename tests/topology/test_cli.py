import json
import re
import subprocess
import sys

import pytest

import meshwright as mw
from support import DATA

MAIN_JOB = ("assign", "v5p-128", "--replicas", "16", "--cores-per-replica", "4")


def test_assign_prints_every_device(cli):
    lines = cli(*MAIN_JOB).splitlines()
    assert "computation shape (2, 2, 1, 1)" in lines[1]
    assert sorted(int(line.split()[2]) for line in lines[4:]) == list(range(64))


def test_assign_json_and_proto_agree_with_the_library(cli, tmp_path):
    replicas = json.loads(cli(*MAIN_JOB, "--json", "--proto", tmp_path / "out.pb"))["replicas"]
    made = mw.DeviceAssignment.build(mw.topology("v5p-128"), (2, 2, 1, 1), num_replicas=16)
    assert [[device["id"] for device in replica] for replica in replicas] == made.ids.tolist()
    assert replicas[1][2] == {"id": 7, "coords": [3, 1, 0, 0], "host": 1, "ordinal": 3}
    assert (tmp_path / "out.pb").read_bytes() == made.to_bytes()


@pytest.mark.parametrize("command", ["show", "assign"])
def test_a_pod_fits_on_a_screen(cli, command):
    assert len(cli(command, "v5p-17920").splitlines()) < 40
    assert len(cli(command, "v5p-17920", "--all").splitlines()) > 8960


def test_show_json_reads_back(cli):
    text = cli("show", "v6e-8", "--chips-per-host", "2x4", "--wrap", "y", "--slices", 3, "--json")
    assert mw.parse_topology(text) == mw.topology("v6e-8-1", wrap=(0, 1, 0), num_slices=3)


def test_show_reports_what_is_missing(cli, tmp_path):
    (tmp_path / "t").write_text(mw.topology("v5e-4").without([1]).to_json())
    assert "1: (1, 0, 0, 0)" in cli("show", tmp_path / "t")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (("show", "v5p-100"), "did you mean v5p-128"),
        (("show", "absent.json"), "No such file"),
        (("show", "v5p-128", "--twisted"), "cannot be twisted"),
        (("assign", "v5p-128", "--replicas", 65), "64 devices"),
        (("assign", "v5p-8", "--proto", "/no/such/folder/x"), "cannot write"),
        (("assign", DATA / "formats/topology-v1.json"), "--slice"),
    ],
)
def test_bad_input_is_one_line(cli, args, message):
    (line,) = cli(*args, status=2).splitlines()
    assert message in line


def test_as_a_process_in_a_pipe():
    done = subprocess.run(
        f"'{sys.executable}' -m meshwright show - --all | head -1",
        shell=True,
        input=mw.topology("v4-8192").to_bytes(),
        capture_output=True,
    )
    assert (done.stdout, done.stderr) == (
        b"slice 16x16x16: 4,096 chips, 4,096 devices, 1,024 hosts\n",
        b"",
    )


@pytest.mark.parametrize("has_rich", [True, False])
def test_tables_on_a_terminal(has_rich, cli, monkeypatch):
    """With rich, a user's text is still text, and the cells are those of the plain table."""
    command = ("plan", "v5e-16", "--mesh", "[bold]:smile:=4,model=4", "--no-compare")
    plain = cli(*command)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    for name, value in {"COLUMNS": "120", "TERM": "xterm", "TTY_COMPATIBLE": "1"}.items():
        monkeypatch.setenv(name, value)
    if not has_rich:
        monkeypatch.setitem(sys.modules, "rich.console", None)
    shown = cli(*command)
    assert ("\x1b[1m" in shown) == has_rich
    assert re.sub(r"\x1b\[\d+m", "", shown).split() == plain.split()
