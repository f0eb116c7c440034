"""Atheris's entry point for the parsers written in Python. MESHWRIGHT_FUZZ names the one to run."""

import contextlib
import os
import sys
import zlib

import atheris

with atheris.instrument_imports(include=["meshwright"]):
    import meshwright as mw
    from meshwright.allocation import Inventory
    from meshwright.cache import entry
    from meshwright.placement import loading  # noqa: F401
    from meshwright.placement.reading import read_traffic
    from meshwright.readers import parse_topology
    from meshwright.rpc import messages


def topology_names(data: bytes) -> None:
    """Read the data as a slice name, and as a file of any form."""
    with contextlib.suppress(mw.Error):
        mw.cloud_offer(data.decode(errors="replace"))
    parse_topology(data)


def rpc_messages(data: bytes) -> None:
    with contextlib.suppress(mw.Error):
        mw.cache.Cache().program(messages.read_program_request(data)[0] or "")
    key, uid, header, chunks = messages.read_chunks(iter(data.split(b"\xff\xff")))
    found = entry.Entry(key, uid, entry.assemble(header, chunks))
    assert entry.assemble(*messages.read_chunks(messages.write_chunks(found))[2:]) == found.programs


def inventory_snapshots(data: bytes) -> None:
    """The data is the JSON, which gets the right checksum so that it is read."""
    body = b"MWIN\1" + data
    inventory = Inventory.from_bytes(body + zlib.crc32(body).to_bytes(4, "little"))
    for grant in inventory.grants:
        inventory.release(grant)
    inventory.mark_up(inventory.nodes)
    assert inventory.num_free_hosts == len(inventory.nodes)
    inventory.explain("4x4x8")
    inventory.allocate("2x4")


def program_traffic(data: bytes) -> None:
    """The data is HLO or traffic's JSON."""
    traffic = read_traffic(data, {"a": 4, "b": 2})
    try:
        again = mw.Traffic.from_json(traffic.to_json())
    except mw.Error as error:
        raise AssertionError("what was read cannot be stored") from error
    assert again == traffic


def saved_plans(data: bytes) -> None:
    plan = mw.MeshPlan.from_json(data)
    assert plan.coords.shape[:-1] == plan.hosts.shape == plan.shape
    assert hash(plan) == hash(mw.MeshPlan.from_json(plan.to_json()))


def run(data: bytes) -> None:
    with contextlib.suppress(mw.Error):
        PARSER(data)


PARSERS = (topology_names, rpc_messages, inventory_snapshots, program_traffic, saved_plans)
PARSER = {parser.__name__: parser for parser in PARSERS}[os.environ["MESHWRIGHT_FUZZ"]]
atheris.Setup(sys.argv, run)
atheris.Fuzz()
