"""Helpers that the tests and the benchmarks share."""

import contextlib
import json
import lzma
from pathlib import Path

import pytest

import meshwright as mw

ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests" / "data"


def recorded(name):
    with lzma.open(DATA / f"{name}.jsonl.xz", "rt") as lines:
        return [json.loads(line) for line in lines]


def released(name):
    """What `tests/released/record.py` found in the release."""
    return json.loads((DATA / "released" / f"{name}.json").read_text())


def cases(name, op):
    """Parametrise a test by the recorded cases of one operation, and what each should give."""
    found = [case for case in recorded(name) if case["op"] == op]
    assert found
    params = [pytest.param(c, c.get("instead", c["expect"]), id=c["id"]) for c in found]
    return pytest.mark.parametrize(("case", "want"), params)


def outcome(compute):
    """Return the result, or the error in the form that the recorded cases use."""
    try:
        return compute()
    except mw.Error as error:
        return {"error": error.kind}


@contextlib.contextmanager
def refused(kind, match=None):
    with pytest.raises(mw.Error, match=match) as caught:
        yield caught
    assert caught.value.kind == kind


def rows(topology):
    """List the devices as libtpu does: id, host, x, y, z, core."""
    columns = (topology.ids.tolist(), topology.hosts.tolist(), topology.coords.tolist())
    return [[i, host, *at] for i, host, at in zip(*columns, strict=True)]


def cluster_names(tasks, per_task):
    kinds = ["CPU:0", "TPU_SYSTEM:0", *(f"TPU:{i}" for i in range(per_task))]
    return [
        f"/job:w/replica:0/task:{task}/device:{kind}" for task in range(tasks) for kind in kinds
    ]
