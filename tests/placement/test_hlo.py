"""Reading collectives from HLO: the recorded programs, and each rule by itself."""

import itertools
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import meshwright as mw
from support import outcome, recorded, refused
from support.hlo import computation, mesh_of, module, program_path, program_text

ANSWERS = recorded("programs")
FIELDS = ("name", "kind", "bytes", "times", "wave", "open_loop", "conditional")
GATHER = "%g = f32[32]{0} all-gather(%x), replica_groups={}, dimensions={0}"


def read(*lines, mesh=(4,), **options):
    return mw.read_traffic(module(*lines, **options), mesh)


def brief(traffic):
    return [(one.kind, one.bytes, one.times) for one in traffic.collectives]


def groups(written, count, more="use_global_device_ids=true"):
    line = f"%r = f32[8] all-reduce(%x), channel_id=1, replica_groups={written}, {more}"
    return [one.groups.tolist() for one in read(line, mesh=[count], partitions=count).collectives]


def listed(values):
    return ",".join(map(str, values))


@pytest.mark.parametrize("answer", ANSWERS, ids=lambda answer: answer["name"])
def test_recorded_programs(answer):
    traffic = mw.read_traffic(program_path(answer["name"]), mesh_of(answer))
    for one, want in zip(traffic.collectives, answer["collectives"], strict=True):
        assert [getattr(one, field) for field in FIELDS] == [want[field] for field in FIELDS]
        assert list(one.axes) == want["axes"]
        assert one.groups.tolist() == answer["groups"][want["groups"]]
    assert (list(traffic.opaque), traffic.num_slices) == (answer["opaque"], answer["slices"])
    assert mw.Traffic.from_json(traffic.to_json()) == traffic


@pytest.mark.parametrize("backend", ["cpu", "tpu", "slices"])
def test_programs_compiled_now(backend, run_isolated):
    assert run_isolated(Path(__file__).parent / "on_programs.py", backend).endswith("done\n")


# Groups


@given(st.data(), st.lists(st.integers(1, 4), min_size=1, max_size=4))
def test_counted_groups(data, dims):
    count = math.prod(dims)
    order = data.draw(st.permutations(range(len(dims))))
    width = data.draw(st.sampled_from([n for n in range(1, count + 1) if count % n == 0]))
    strides = [math.prod(dims[axis + 1 :]) for axis in order]
    indices = itertools.product(*(range(dims[axis]) for axis in order))
    ids = [int(np.dot(index, strides)) for index in indices]
    written = f"[{count // width},{width}]<=[{listed(dims)}]T({listed(order)})"
    assert groups(written, count) == [[ids[at : at + width] for at in range(0, count, width)]]


@given(st.data(), st.lists(st.lists(st.integers(2, 3), max_size=2), min_size=1, max_size=3))
def test_groups_on_a_mesh(data, factors):
    """Each axis is a product of factors, and a group spans any of the factors in any order."""
    parts = [
        (f"'a{axis}':({math.prod(sizes[:n])}){size}" if len(sizes) > 1 else f"'a{axis}'", size)
        for axis, sizes in enumerate(factors)
        for n, size in enumerate(sizes or [1])
    ]
    count = math.prod(size for _, size in parts)
    spanned = data.draw(st.lists(st.sampled_from(range(len(parts))), unique=True))
    ids = data.draw(st.permutations(range(count)))
    rows = {}
    for device, index in zip(ids, np.ndindex(*(size for _, size in parts)), strict=True):
        others = tuple(at for n, at in enumerate(index) if n not in spanned)
        rows.setdefault(others, {})[tuple(index[n] for n in spanned)] = device
    axes = listed(f"'a{axis}'={math.prod(sizes)}" for axis, sizes in enumerate(factors))
    written = f"mesh[{axes}], device_ids=({listed(ids)}) {{{listed(parts[n][0] for n in spanned)}}}"
    assert groups(written, count) == [[[row[at] for at in sorted(row)] for row in rows.values()]]


def test_uneven_groups_make_a_collective_of_each_size():
    assert groups("{{0}, {3,1}, {2}}", 4) == [[[0], [2]], [[3, 1]]]


def test_the_only_replica_stands_for_every_partition():
    assert groups("{{0}}", 4, "dimensions={0}") == [[[0, 1, 2, 3]]]
    assert groups("{{0}}", 4) == [[[0]]]


@pytest.mark.parametrize(
    "written",
    [
        "{{0,4}}",
        "{{0,-1}}",
        "{{0,1},{1,2}}",
        "{0,1}",
        "{{0,99999999999999999999999}}",
        "[2,4]<=[8]",
        "[4]<=[4]",
        "[2,2]<=[2,2]T(0,0)",
        "[2,2]<=[2,2]U(1,0)",
        "[99999999999,99999999999]<=[4]",
        "mesh['a'=8] {'a'}",
        "mesh['a'=4] {'b'}",
        "mesh['a'=4] {'a','a'}",
        "mesh['a'=4] {'a','a':(1)2}",
        "mesh['a'=4] {'a':(1)3}",
        "mesh['a'=4] {'a':(0)2}",
        "mesh['a'=2,'a'=2] {'a'}",
        "mesh['a'=4], device_ids=(0,1,2,2) {'a'}",
        "maximal_mesh[device_id=0] {}",
    ],
)
def test_bad_groups(written):
    with refused("malformed_hlo"):
        groups(written, 4)


# Bytes and kinds


@pytest.mark.parametrize(
    ("shape", "size"),
    [
        ("s4[3]{0:E(4)}", 2),
        ("u2[16]", 4),
        ("pred[5]", 5),
        ("f4e2m1fn[8]", 4),
        ("f8e4m3b11fnuz[8]", 8),
        ("c128[]", 16),
        ("bf16[<=4,2]{1,0:T(8,128)(2,1)S(1)}", 16),
        ("f32[0,7]", 0),
        ("(f32[2], (s8[3], token[]), (), /*index=3*/u64[1])", 19),
        ("q7[2]", {"error": "unknown_element_type"}),
        ("f32[?]", {"error": "malformed_hlo"}),
        ("f32[4294967296,4294967296]", {"error": "too_many_elements"}),
    ],
)
def test_bytes(shape, size):
    lines = (f"%y = {shape} copy(%x)", f"%r = {shape} all-reduce({shape} %y), replica_groups={{}}")
    assert outcome(lambda: read(*lines).collectives[0].bytes) == size


def test_the_short_forms_of_async_collectives():
    traffic = read(
        "%a = ((f32[8], f32[8]), (f32[32], f32[32]), u32[]) all-gather-start(%x, %x)",
        "%b = ((f32[8]), f32[2]) reduce-scatter-start(%x), replica_groups={}",
        "%c = f32[2] reduce-scatter-done(%b)",
        "%d = ((f32[8], f32[4]), f32[4]) ragged-all-to-all-start(%x, %c), replica_groups={}",
        "%e = ((f32[8]), f32[32]) call-start(%x), to_apply=%f",
        "%u = ((f32[8]), f32[32]) async-update(%e), calls=%f",
        "%h = f32[32] async-done(%u), calls=%f",
        before=computation("%f", GATHER),
    )
    kinds = ("all-gather", "reduce-scatter", "ragged-all-to-all", "all-gather")
    assert brief(traffic) == list(zip(kinds, (256, 32, 16, 128), (1,) * 4, strict=True))


def test_what_cannot_be_read_is_listed():
    kernel = 'f32[8] custom-call(%x), custom_call_target="k"'
    traffic = read(
        "%a = f32[8] collective-broadcast(%x), replica_groups={{0,1}}",
        "%b = f32[8] gossip(%x), replica_groups={{0,1}}",
        "%c = (f32[8], u32[], token[]) send(%x, %t), channel_id=1",
        f'%d = {kernel}, backend_config={{"config": {{"has_communication": true}}}}',
        f'%e = {kernel}, backend_config="{{\\"has_communication\\": true}}"',
        f'%quiet = {kernel}, backend_config={{"note":"\\"has_communication\\":true"}}',
        "%callback = (f32[8], u32[], token[]) send(%x, %t), channel_id=2, is_host_transfer=true",
    )
    assert (traffic.opaque, traffic.collectives) == (tuple("abcde"), ())


def test_a_send_between_devices_is_a_permute():
    pairs = "frontend_attributes={_xla_send_recv_source_target_pairs={{0,1},{1,2}}}"
    (one,) = read(
        f"%s = (f32[8], u32[], token[]) send(%x, %t), channel_id=1, {pairs}",
        f"%r = (f32[8], u32[], token[]) recv(%t), channel_id=1, {pairs}",
    ).collectives
    assert (one.kind, one.bytes, one.groups.tolist()) == (
        "collective-permute",
        32,
        [[0, 1], [1, 2]],
    )


def test_chains():
    def link(name, chain):
        return f'%{name} = f32[32] all-gather(%x), frontend_attributes={{chain_id="{chain}"}}'

    start = '%s = f32[32] custom-call(%new), custom_call_target="AsyncCollectiveStart"'
    fusions = computation("%f", link("new", 0), start)
    fusions += computation("%g", link("copy", 0), link("new", 1), start)
    fusions += computation("%h", link("copy", 1), link("stray", 2))
    calls = [f"%{name}1 = f32[8] fusion(%x), calls=%{name}" for name in "fgh"]
    traffic = read(*calls, link("unfused", 0), before=fusions)
    assert [one.name for one in traffic.collectives] == ["new", "new", "unfused"]
    assert traffic.opaque == ("stray",)


def test_waves():
    def start(name):
        pairs = "source_target_pairs={{0,1}}"
        return f"%{name} = (f32[8], f32[8]) collective-permute-start(%x), {pairs}"

    def done(name):
        return f"%{name}.done = f32[8] collective-permute-done(%{name})"

    steps = (start("a"), start("b"), done("b"), start("c"), done("a"), start("d"), done("c"))
    calls = [f"%call{n} = f32[8] call(%x), to_apply=%f" for n in (0, 1)]
    traffic = read(*calls, before=computation("%f", *steps, start("e")))
    assert [one.wave for one in traffic.collectives] == [0, 0, 0, 3, 3, 5, 5, 5, 8, 8]


def test_strings_and_line_breaks_hide_nothing():
    traffic = read(
        '%a = f32[8] custom-call(%x), note="\\\\", text="calls=%f {\n}\n' + GATHER + '\\""',
        "// A comment.",
        '%b = f32[8] all-to-all(%x),\n note="replica_groups={}",\n replica_groups={{0,1},\n{2,3}}',
    )
    assert [one.groups.tolist() for one in traffic.collectives] == [[[0, 1], [2, 3]]]


def test_branches():
    branches = computation("%f", GATHER) + computation("%g")
    line = "%c = f32[8] conditional(%p, %x, %x), true_computation=%g, false_computation=%f"
    assert [one.conditional for one in read(line, GATHER, before=branches).collectives] == [1, 0]


# Loops


def loop(start, step, direction, limit, dtype="s32", mirrored=False):
    """Return the trips, or None. The limit rides in the loop's tuple, and the test is fused."""
    state = f"({dtype}[], {dtype}[])"
    operands = "%n, %i" if mirrored else "%i, %n"
    unpack = f"""%s = {state} parameter(0)
      %i = {dtype}[] get-tuple-element(%s), index=0
      %n = {dtype}[] get-tuple-element(%s), index=1"""
    before = f"""%compare {{
      %l = {dtype}[] parameter(0)
      %r = {dtype}[] parameter(1)
      ROOT %more = pred[] compare(%l, %r), direction={direction}
    }}
    %test {{
      {unpack}
      ROOT %more = pred[] fusion({operands}), calls=%compare
    }}
    %body {{
      {unpack}
      %g = s32[4] all-gather(%i)
      %step = {dtype}[] constant({step})
      %next = {dtype}[] add(%step, %i)
      ROOT %state = {state} tuple(%next, %n)
    }}
    """
    (one,) = read(
        f"%start = {dtype}[] constant({start})",
        f"%copy = {dtype}[] copy(%start)",
        f"%limit = {dtype}[] constant({limit})",
        f"%state = {state} tuple(%copy, %limit)",
        f"%loop = {state} while(%state), condition=%test, body=%body",
        before=before,
    ).collectives
    assert one.times == 1 or not one.open_loop
    return None if one.open_loop else one.times


COMPARISONS = {"LT": "<", "LE": "<=", "GT": ">", "GE": ">=", "EQ": "==", "NE": "!="}


@given(*[st.integers(-20, 20)] * 3)
def test_trips_are_those_of_running_the_loop(start, step, limit):
    for (direction, sign), mirrored in itertools.product(COMPARISONS.items(), (False, True)):
        holds = eval(f"lambda i, n: {'n' if mirrored else 'i'} {sign} {'i' if mirrored else 'n'}")
        want = next((n for n in range(50) if not holds(start + n * step, limit)), None)
        assert loop(start, step, direction, limit, mirrored=mirrored) == want


def test_counters_of_other_types():
    assert loop(9, 2**32 - 1, "GE", 2, "u32") == 8
    assert loop(0, 1, "LT", 2**40, "s64") == 2**40
    assert loop(250, 10, "LT", 255, "u8") is None
    assert loop(3, 255, "GE", 0, "u8") is None
    assert loop(0, 1, "LT", 4, "f32") is None


def nest(depth, *calls):
    """Each computation calls the one before it, in the ways given."""
    text = computation("%f0", GATHER) + computation("%never")
    for level in range(depth):
        lines = (
            f"%c{n} = f32[8] {call.replace('@', f'%f{level}')}" for n, call in enumerate(calls)
        )
        text += computation(f"%f{level + 1}", *lines)
    return read(f"%c = f32[8] call(%x), to_apply=%f{depth}", before=text)


def test_call_graphs_of_any_shape():
    call = "call(%x), to_apply=@"
    ten = 'while(%x), condition=%never, body=@, backend_config={"known_trip_count":{"n":"10"}}'
    assert brief(nest(5000, call)) == [("all-gather", 128, 1)]
    assert brief(nest(18, ten)) == [("all-gather", 128, 10**18)]
    assert len(nest(6, call, call).collectives) == 64
    with refused("number_too_large"):
        nest(19, ten)
    with refused("too_many_collectives"):
        nest(200, call, call)
    with refused("malformed_hlo", "calls itself"):
        nest(3, "call(%x), to_apply=%f3")


# Slices


def transfer(kind, target, sent=8, received=8):
    attributes = (
        'is_host_transfer=true, frontend_attributes={_xla_host_transfer_rendezvous="r",'
        f'_xla_megascale_target={target},_xla_megascale_transfer_type="{kind}"}}'
    )
    return module(
        f"%y = f32[{sent}] copy(%x)",
        f"%r = (f32[{received}], u32[], token[]) recv(%t), {attributes}",
        f"%s = (f32[{sent}], u32[], token[]) send(%y, %t), {attributes}",
        partitions=2,
    )


BOTH = transfer("ALL_GATHER", '"{1,2}x{0:1}"', 8, 16)
PAIR = transfer("ONE_TO_ONE", "{{100001->200000}}")


def rows(text, mesh, **options):
    return outcome(lambda: mw.read_traffic(text, mesh, **options).collectives[0].groups.tolist())


def test_slices_on_any_axis():
    assert brief(mw.read_traffic(BOTH, (2, 2))) == [("all-gather", 64, 1)]
    assert rows(BOTH, (1, -1, 2)) == rows(BOTH, (4,)) == [[0, 2], [1, 3]]
    assert rows(BOTH, {"a": 2, "b": 2}, across="b") == [[0, 1], [2, 3]]
    assert rows(module(GATHER, partitions=2), (2, 2), across=1) == [[0, 2], [1, 3]]
    assert rows(PAIR, (4, 2)) == [[1, 2]]


def test_targets_are_real_devices():
    mesh = mw.Mesh([[200001, 100001], [200000, 100000]])
    assert (rows(PAIR, mesh), rows(BOTH, mesh)) == ([[1, 2]], [[1, 0], [3, 2]])
    assert mw.read_traffic(PAIR, mesh).slice_shape == (1, 2)
    assert rows(PAIR, mesh, across=0) == {"error": "bad_slices"}


def test_other_transfers():
    target = "{{100000,200000,100001,200001}}"
    ragged = mw.read_traffic(transfer("RAGGED_ALL_TO_ALL", target, 8, 80), (4,))
    assert brief(ragged) == [("ragged-all-to-all", 32, 1)]
    assert ragged.collectives[0].groups.tolist() == [[0, 2, 1, 3]]
    assert mw.read_traffic(transfer("BROADCAST", target), (4,)).opaque == ("s",)


@pytest.mark.parametrize(
    ("text", "mesh", "kind"),
    [
        (BOTH, (2,), "mesh_size_mismatch"),
        (BOTH, (4, 2), "mesh_size_mismatch"),
        (BOTH, (5,), "mesh_size_mismatch"),
        (BOTH, (-1, -1), "bad_mesh"),
        (BOTH, (4, 0), "bad_mesh"),
        (BOTH, None, "bad_arguments"),
        (BOTH.replace("0:1", "0:2"), (4,), "mesh_size_mismatch"),
        (BOTH.replace("{1,2}x{0:1}", "{1:99999}x{0:99999}"), (4,), "malformed_hlo"),
        (PAIR, (-1, 2), "ambiguous"),
        (module(GATHER), (3, 8), "slices_do_not_divide"),
        (module(GATHER), (2,), "mesh_size_mismatch"),
        (module(partitions=1), (4,), "mesh_size_mismatch"),
        (module(partitions=1), mw.Mesh([0, 1]), "mesh_size_mismatch"),
        (module(partitions=10**15), (-1,), "too_many_devices"),
    ],
    ids=itertools.count(),
)
def test_meshes_that_do_not_fit(text, mesh, kind):
    with refused(kind):
        mw.read_traffic(text, mesh)


def test_anything_can_name_an_axis():
    traffic = mw.read_traffic(program_text("handwritten-16"), {1: 4, ("b", 0): 4})
    assert [one.axes for one in traffic.collectives[:2]] == [(("b", 0),), (1,)]
