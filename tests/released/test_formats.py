"""Stored data keeps opening, and what is written keeps its keys.

The samples of topologies, snapshots and the cache are opened by the tests of those areas.
"""

import dataclasses
import json
import pickle
import pickletools
import platform

import jax
import numpy as np
import pytest

import meshwright as mw
from meshwright.catalogue import registry
from support import DATA, ROOT, interface, values

FORMATS = DATA / "formats"
# Pickled values by name. The second version names modules that moved; the third adds traffic.
PICKLES = {
    (path.stem, name): data
    for path in sorted(FORMATS.glob("values-v*.pickle"))
    for name, data in pickle.loads(path.read_bytes()).items()
}


def state(value):
    """What must survive, for the values that compare by identity."""
    if isinstance(value, Exception):
        return value.kind, value.args
    if isinstance(value, mw.Allocator | mw.Inventory):
        return value.to_bytes()
    if isinstance(value, mw.MeshPlan):
        return value, value.to_json(), value.link_loads(-1).tolist()
    return dataclasses.astuple(value) if type(value).__eq__ is object.__eq__ else value


@pytest.mark.parametrize(("version", "name"), PICKLES)
def test_pickles(version, name):
    want = values.examples()[name]
    for data in (PICKLES[version, name], pickle.dumps(want)):
        loaded = pickle.loads(data)
        assert (type(loaded), state(loaded)) == (type(want), state(want))


def test_every_path_that_pickles_name_today_is_in_a_sample():
    """After moving a class, forward its old path in _moved.py and add a version of the samples."""

    def paths(data):
        texts = (text for _, text, _ in pickletools.genops(data) if isinstance(text, str))
        return {text for text in texts if text.startswith("meshwright")}

    sampled = set().union(*map(paths, PICKLES.values()))
    assert paths(pickle.dumps(list(values.examples().values()))) <= sampled


def test_every_public_value_has_a_sample():
    sampled = {type(pickle.loads(data)) for data in PICKLES.values()}
    handles = {mw.Grant, mw.Reservation, mw.jax.AotInstance}  # These refuse to be pickled.
    for cls in interface.public_names().values():
        if isinstance(cls, type) and cls not in handles:
            is_value = cls.__eq__ is not object.__eq__ or dataclasses.is_dataclass(cls)
            assert cls in sampled or not (is_value or issubclass(cls, Exception)), cls


@pytest.mark.parametrize(
    ("sample", "command"),
    [
        ("plan-v1.json", "plan v5e-8 --slices 2 --mesh data=4,model=4 --no-compare --json"),
        ("assignment-v1.json", "assign v4-16 --cores-per-replica 2 --json"),
    ],
)
def test_written_json(sample, command, cli):
    then, now = json.loads((FORMATS / sample).read_text()), json.loads(cli(*command.split()))
    assert {key: now[key] for key in then} == then


def test_topology_json_is_written_as_it_was():
    text = (FORMATS / "topology-v1.json").read_text()
    assert mw.parse_topology(text).to_json() == text.strip()


def test_replay_json(cli):
    then = json.loads((FORMATS / "replay-v1.json").read_text())
    now = json.loads(cli("replay", "v4-8192", ROOT / "examples/trace.csv", "--json"))
    assert now.pop("decision_microseconds").keys() == then.pop("decision_microseconds").keys()
    assert now == {key: pytest.approx(value) for key, value in then.items()}


def test_a_catalogue_file(monkeypatch):
    monkeypatch.setattr(registry, "_by_spelling", dict(registry._by_spelling))
    (family,) = mw.load_generations(FORMATS / "catalogue-v1.json")
    (written,) = json.loads((FORMATS / "catalogue-v1.json").read_text())["generations"]
    shapes = {"aliases": ("tpu9-slice",), "listed_shapes": ((2, 2, 1), (2, 2, 2))}
    assert {name: getattr(family, name) for name in written} == written | shapes
    assert mw.topology("ninepod-256").bounds == (4, 4, 8)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it was compiled for x86-64")
def test_a_stored_program():
    """It returns its last and first arguments, so it holds no code for a particular processor."""
    parts = [(FORMATS / f"program-v1.{suffix}").read_bytes() for suffix in ("bin", "json")]
    run = mw.jax.load_program(mw.cache.Program(*parts), jax.devices()[:1])
    x = np.arange(4, dtype=np.int32)
    assert [result.tolist() for result in run(x, 0, x[2:])] == [[2, 3], [0, 1, 2, 3]]
