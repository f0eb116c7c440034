import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

import meshwright as mw
from meshwright.cache import Cache, CacheKey, Program, Programs, build_key, parse_key
from support import DATA, cases, outcome, refused

RICH = Programs([Program(b"a", b"meta", b"host", True), b""], sharding=[b"s0", b"s1"])


@cases("cache_keys", "parse_key")
def test_parse_key(case, want):
    assert outcome(lambda: vars(parse_key(case["key"]))) == want
    assert "error" in want or str(CacheKey(**want)) == case["key"]


@cases("cache_keys", "proto_key")
def test_proto_key(case, want):
    assert mw.cache.proto_key(case["key"], case["core"]) == want["key"]


def test_built_keys():
    base = {
        "compiler_version": "1",
        "shapes": [(2, 3), ()],
        "device_assignment": [[0, 1]],
        "constants": [np.arange(4, dtype="<i4")],
    }
    changes = [
        {},
        {"compiler_version": "2"},
        {"shapes": [(2,), (3,)]},
        {"device_assignment": [[0], [1]]},
        {"constants": [np.arange(4, dtype="u4")]},
        {"constants": []},
        {"options": {"a": "bc"}},
        {"options": {"ab": "c"}},
    ]
    assert len({build_key("f", **base | change) for change in changes}) == len(changes)
    key = build_key("f", **base | {"constants": [np.arange(4, dtype=">i4")]})
    assert f"{key}\n" == (DATA / "formats/cache-key-v1.txt").read_text()
    for unclear in (
        {"shapes": {"x": (8,)}},
        {"shapes": {(1,), (2,)}},
        {"shapes": [np.zeros(3, int)]},
        {"constants": [[2**63 + 1, -1]]},
        {"options": "-O2"},
    ):
        with pytest.raises(mw.Error):
            build_key("f", **base | unclear)
    with refused("bad_cache_key"):
        CacheKey("a|b")
    assert [mw.cache.session_name(m) for m in (None, SimpleNamespace(name="s"))] == ["", "s"]


@pytest.fixture(params=["memory", "disk"])
def cache(request, tmp_path):
    return Cache(tmp_path if request.param == "disk" else None, max_bytes=35_000)


def test_one_compile_however_many_ask(cache):
    def ask(_):
        with cache.compile_if_absent("k", lambda: time.sleep(0.1) or RICH) as entry:
            return entry

    with ThreadPoolExecutor(16) as threads:
        (entry,) = set(threads.map(ask, range(16)))
    assert cache.stats()[2:5] == (15, 1, 1)
    assert cache.program("k:0") == cache.program((entry.uid, 0)) == RICH.main[0]
    assert (cache.program("k:1", "sharding").data, cache.program("k:1", "unsharding")) == (
        b"s1",
        None,
    )
    for key in ("k", "k:2", "k:-1", "a|b:0", (entry.uid + 1, 0), (-1, 0)):
        with refused("not_found"):
            cache.program(key)


def test_failures_are_shared_but_not_kept(cache):
    started = threading.Event()

    def fail():
        started.set()
        time.sleep(0.3)
        raise OSError("no")

    with ThreadPoolExecutor(1) as thread:
        first = thread.submit(cache.compile_if_absent, "k", fail)
        started.wait()
        with pytest.raises(OSError, match="no"):
            cache.compile_if_absent("k", fail)
        assert first.exception()
    with mw.cache.compilation_disabled(), refused("not_found", "disabled"):
        cache.compile_if_absent("k", bytes)
    with refused("recursive_compile"):
        cache.compile_if_absent("k", lambda: cache.compile_if_absent("k", bytes))
    assert cache.compile_if_absent("k", lambda: b"ok").entry.data == b"ok"


def test_eviction_spares_references_and_the_newest(cache):
    held = cache.compile_if_absent("a", lambda: bytes(10_000))
    for key in "bcd":
        cache.put(key, bytes(10_000))
    assert (cache.stats().entries, cache.get("a")) == (3, held.entry)
    cache.compile_if_absent("a", pytest.fail).release()
    assert cache.get("b") is None
    cache.get("c", touch=True)
    cache.put("e", bytes(10_000))
    assert [key for key in "cde" if cache.get(key)] == ["c", "e"]
    cache.put("huge", bytes(99_000))
    held.release()
    held.release()
    assert [key for key in ("a", "c", "huge") if cache.get(key)] == ["huge"]


def test_keys_are_only_ever_data(cache):
    keys = ["", "../../x", "'; DROP TABLE entries; --", "a\0b", "a\0c", "ab||c", "a||bc", "a|bc|"]
    uids = [cache.put(key, key.encode()) for key in keys]
    assert [cache.get(key).data.decode() for key in keys] == keys
    assert cache.put("a|another session|bc", b"") == uids[6]
    with refused("key_too_long"):
        cache.get("k" * 5000)


def python(script, *args):
    code = f"import sys, time, meshwright as mw; cache = mw.cache.Cache(sys.argv[1])\n{script}"
    return subprocess.Popen(
        [sys.executable, "-c", code, *map(str, args)], stdout=subprocess.PIPE, text=True
    )


def test_processes_share_one_compile(tmp_path):
    script = "cache.compile_if_absent('k', lambda: time.sleep(1) or b'x'); print(cache.stats()[4])"
    children = [python(script, tmp_path) for _ in range(4)]
    assert sum(int(child.communicate()[0]) for child in children) == 1


@pytest.mark.parametrize("delay", [0, 0.007, 0.02])
def test_a_kill_loses_nothing_acknowledged(tmp_path, delay):
    with python(
        "for i in range(200): cache.put(str(i), bytes([i]) * 3000000); print(i, flush=True)",
        tmp_path,
    ) as child:
        acknowledged = [child.stdout.readline() for _ in range(3)]
        time.sleep(delay)
        child.kill()
        acknowledged += child.stdout.readlines()
    cache = Cache(tmp_path)
    assert all(cache.get(str(i)).data == bytes([i]) * 3_000_000 for i in map(int, acknowledged))


def test_a_full_disk_loses_nothing(tmp_path):
    script = """
import resource
cache.put("old", b"kept")
resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))
try:
    cache.put("big", bytes(3_000_000))
except OSError as error:
    print(error.kind)
held = cache.compile_if_absent("big", lambda: bytes(3_000_000))
print(len(held.entry.data), cache.stats().write_errors)
"""
    assert python(script, tmp_path).communicate()[0].split() == ["file_error", "3000000", "2"]
    assert (Cache(tmp_path).get("old").data, Cache(tmp_path).get("big")) == (b"kept", None)


def test_a_damaged_entry_is_a_miss(tmp_path):
    cache, path = Cache(tmp_path), tmp_path / "cache.sqlite"
    cache.put("k", b"precious" * 9)
    path.write_bytes(path.read_bytes().replace(b"precious", b"precioUs", 1))
    assert cache.compile_if_absent("k", lambda: b"again").entry.data == b"again"
    assert (cache.stats().damaged, Cache(tmp_path).get("k").data) == (1, b"again")


def test_stored_format(tmp_path):
    path = shutil.copy(DATA / "formats/cache-v1.sqlite", tmp_path / "cache.sqlite")
    assert Cache(tmp_path).get("k").programs == RICH
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 2")
    with refused("unsupported_version"):
        Cache(tmp_path)
