import re
import statistics
import timeit

import pytest

import meshwright as mw
from racing import Peer, optional
from support import recorded
from support.hlo import mesh_of, program_text

ANSWERS = {answer["name"]: answer for answer in recorded("programs")}


def parser_peer(text):
    """It parses the whole module, and finds no traffic."""
    jaxlib = optional("jaxlib._hlo")
    parse = getattr(jaxlib, "hlo_module_from_text", None)
    return parse and Peer("jaxlib's parser, in C++", lambda: parse(text))


def repeated(text, copies):
    """Return a module that calls so many renamed copies of this one."""
    header, body = text.split("\n", 1)
    entry = re.search(r"ENTRY %(\S+)", body)[1]
    parts = [body.replace("ENTRY ", "").replace("%", f"%c{n}.") for n in range(copies)]
    calls = [f"  %call{n} = () call(), to_apply=%c{n}.{entry}\n" for n in range(copies)]
    return (
        f"{header}\n{''.join(parts)}ENTRY %all {{\n{''.join(calls)}  ROOT %end = () tuple()\n}}\n"
    )


@pytest.mark.parametrize("name", ["dense-v5e-16", "manual-7x-256", "cpu-automoe-32"])
def test_one_program(race, name):
    text, mesh = program_text(name), mesh_of(ANSWERS[name])
    assert len(mw.read_traffic(text, mesh).collectives) == len(ANSWERS[name]["collectives"])
    work = f"`read_traffic`, {name}, {len(text) // 1000} kB"
    race(work, lambda: mw.read_traffic(text, mesh), parser_peer(text))


def test_recorded_programs(benchmark, report):
    """Those under 50 kB are probes of syntax, and take a millisecond or two."""
    programs = [(program_text(name), mesh_of(answer)) for name, answer in ANSWERS.items()]

    def rate(text, mesh):
        best = min(timeit.repeat(lambda: mw.read_traffic(text, mesh), number=1, repeat=7))
        return len(text) / best / 1e6

    read = benchmark.pedantic(lambda: [mw.read_traffic(*program) for program in programs])
    assert [len(t.collectives) for t in read] == [len(a["collectives"]) for a in ANSWERS.values()]
    rates = [rate(text, mesh) for text, mesh in programs if len(text) > 50_000]
    report(
        f"`read_traffic`, {len(rates)} recorded programs",
        f"{statistics.median(rates):.0f} MB/s, lowest {min(rates):.0f}",
    )


def test_a_large_module(benchmark, report):
    answer = ANSWERS["dense-v6e-128"]
    text = repeated(program_text(answer["name"]), 32)
    traffic = benchmark.pedantic(mw.read_traffic, (text, mesh_of(answer)), rounds=3)
    assert len(traffic.collectives) == 32 * len(answer["collectives"])
    megabytes = len(text) / 1e6
    report(
        f"`read_traffic`, {megabytes:.0f} MB with {len(traffic.collectives):,} collectives",
        f"{megabytes / benchmark.stats.stats.median:.0f} MB/s",
    )
