import json

import pytest

import meshwright as mw
from meshwright.allocation.replay import Failures, replay
from meshwright.allocation.trace import Job, read_trace
from support import ROOT, refused
from support.clusters import cube_nodes

TRACE = ROOT / "examples/trace.csv"


def test_node_pools():
    inventory = mw.load_inventory(ROOT / "examples/nodes.json")
    assert (len(inventory.nodes), inventory.down_nodes) == (4, ["a-1"])
    grant = inventory.allocate("2x4")
    assert (grant.generation, grant.node_pool, grant.nodes) == ("v6e", "b", ("b-0", "b-1"))
    assert inventory.allocate((2, 4)) is None
    assert [inventory.explain(shape).reason for shape in ("2x4", "4x4")] == [
        "too_few_free",
        "never",
    ]
    assert inventory.mark_down(["b-1"]) == [grant]
    inventory.mark_up(["a-1"])
    assert inventory.allocate("2x4", "v6e").node_pool == "a"
    inventory.release(grant)
    with refused("unknown_grant"):
        inventory.release(grant)


def test_the_partition_tree():
    nodes = [
        *cube_nodes("a"),
        *cube_nodes("b", of16="DEGRADED"),
        *cube_nodes("c", of16="UNHEALTHY", of8="DEGRADED"),
        *cube_nodes("d", block="b1"),
        *list(cube_nodes("e"))[1:],
    ]
    inventory = mw.parse_inventory({"items": nodes[::-1]})
    assert inventory.allocate("4x4x12") is None
    assert inventory.explain("4x4x12").reason == "fragmented"
    assert inventory.allocate("2x2x1").nodes == ("e01",)
    assert inventory.allocate("2x2x4").partition_ids == ("e/4/1",)
    assert inventory.allocate("2x4x4").partition_ids == ("e/8/1",)
    joined = inventory.allocate("4x4x8")
    assert (joined.partition_ids, len(joined.nodes)) == (("a/16/0", "b/16/0"), 32)


def test_a_down_node_of_no_slice_is_left_out():
    labels = {"cloud.google.com/gke-tpu-accelerator": "tpu7x"}
    stray = {"metadata": {"name": "stray", "labels": labels}}
    inventory = mw.parse_inventory({"items": [stray, *cube_nodes("a")]})
    assert (inventory.down_nodes, inventory.num_free_hosts) == ([], 16)


@pytest.mark.parametrize("text", ["[]", '{"items": [{}]}', '{"items": 3}'])
def test_other_json_is_refused(text):
    with refused("bad_field", "kubectl"):
        mw.parse_inventory(text)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffJobs in May\r\n\r\nArrival;Duration (s);X;Y;Z;\r\n0,5;1200,25;2;2;1;\r\n;;;;;\r\n",
        "z\tx\tname\ty\tduration\tarrival\n1.0\t2\tfirst job\t2\t1200.25\t.5\n",
        'sep=,\n"arrival","duration","x","y"\n"0.5","1,200.25", 2, 2\n',
    ],
)
def test_traces_as_spreadsheets_save_them(text, tmp_path):
    (tmp_path / "t.csv").write_bytes(text.encode())
    assert read_trace(tmp_path / "t.csv") == [Job(0.5, 1200.25, (2, 2, 1))]


@pytest.mark.parametrize(
    "text",
    [
        "Caf\xe9\nuser;arrival;duration;x;y\nO\u2019Brien;0,5;1\xa0200,25;\xa02;2\xa0\n",
        "Caf\xe9\narrival\xa0duration\xa0x\xa0y\xa0user\n0.5\xa01200.25 2\xa02 Ren\xe9 \n",
    ],
)
def test_traces_in_a_windows_code_page(text, tmp_path):
    (tmp_path / "t.csv").write_bytes(text.encode("cp1252"))
    assert read_trace(tmp_path / "t.csv") == [Job(0.5, 1200.25, (2, 2, 1))]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("cat\xe9gorie arrival duration x y priority\na 0 10 2 2 1\n", 1),
        ("user arrival duration x y\nO\u2019Brien 0 10 2 2\n", 2),
        ("user arrival duration x y priority\na 0 10 2 2 1\n\u2013 0 10 2 2 1\n", 3),
    ],
)
def test_a_lost_letter_never_shifts_the_columns(text, line, tmp_path):
    (tmp_path / "t.csv").write_bytes(text.encode("cp1252"))
    with refused("ambiguous", f"line {line} .* UTF-8"):
        read_trace(tmp_path / "t.csv")
    (tmp_path / "t.csv").write_bytes(text.encode())
    assert set(read_trace(tmp_path / "t.csv")) == {Job(0, 10, (2, 2, 1))}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1;-2;2;2;1", "line 2: duration"),
        ("1;2;2.5;2;1", "line 2: x"),
        ("1;2;2", "3 cells"),
        ("#N/A;2;2;2;1", "line 2: arrival"),
        ("1,200;2;2;2;1", "decimals or thousands"),
        ("", "no jobs"),
    ],
)
def test_bad_traces(row, message, tmp_path, cli):
    (tmp_path / "t.csv").write_text(f"arrival;duration;x;y;z\n{row}\n")
    assert message in cli("replay", "v4-128", tmp_path / "t.csv", status=2)


@pytest.mark.parametrize(
    ("backfill", "waits", "span"), [(False, [0, 10, 20, 20], 40), (True, [0, 0, 10, 20], 40)]
)
def test_backfill_never_delays_the_head(backfill, waits, span):
    half, whole = (2, 4, 1), (4, 4, 1)
    jobs = [
        Job(0, 10, half),
        Job(0, 10, whole),
        Job(0, 20, half),
        Job(0, 5, half),
        Job(0, 1, (8, 8, 1)),
    ]
    result = replay(mw.Allocator(mw.topology("v5e-16")), jobs, backfill=backfill)
    assert (result.waits, result.rejected) == (waits, 1)
    assert result.utilisation() == pytest.approx((80 + 160 + 160 + 40) / (16 * span))


def test_failures_restart_jobs_and_all_still_finish():
    pool = mw.Allocator(mw.topology("v4-8192"))
    result = replay(pool, read_trace(TRACE), backfill=True, failures=Failures(per_day=20))
    assert (len(result.waits), pool.grants) == (300, [])
    assert result.restarts > 0


def test_the_command(cli, tmp_path):
    fifo = json.loads(cli("replay", "v4-8192", TRACE, "--json", "--plot", tmp_path / "load.png"))
    backfill = json.loads(cli("replay", "v4-8192", TRACE, "--json", "--policy", "backfill"))
    assert backfill["wait_seconds"]["mean"] < fifo["wait_seconds"]["mean"]
    assert (tmp_path / "load.png").stat().st_size > 5000
