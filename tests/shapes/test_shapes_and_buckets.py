import ctypes
import itertools
import pickle
import re

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jax.extend.backend import get_compile_options

from meshwright import shapes
from meshwright.shapes import BoundedShape, Buckets
from support import ROOT, cases, outcome, refused


@cases("cache_keys", "shape_tensor")
def test_shape_tensor(case, want):
    tensor = np.array(case["values"], case["dtype"]).reshape(case["tensor_shape"])

    def described():
        shape = shapes.to_shape(tensor)
        assert shape == tuple(case["values"]) == shapes.to_shape(case["values"])
        assert shapes.to_shapes([tensor, tensor.astype(">i8")]) == shapes.to_shapes(
            np.stack([tensor] * 2)
        )
        return {"rank": len(shape), "num_elements": shapes.count_elements([tensor])[0]}

    assert outcome(described) == want


def test_errors_name_the_entry_and_dimension():
    for vectors in ([[1, 2], [3, -1]], np.array([[1, 2], [3, -1]])):
        with refused("negative_dim", "dimension 1 of entry 1"):
            shapes.to_shapes(vectors)
    with refused("not_int64_vector", "entry 1"):
        shapes.count_elements([[1], np.int32([1])])
    with refused("too_many_elements"):
        shapes.to_shape([2**63])


def xla_buffer(array, sizes, element):
    """Have XLA's CPU back end make a bounded buffer, and return its bytes. None stays static."""

    def kind(dynamic):
        dims = "x".join("?" if d in dynamic else str(n) for d, n in enumerate(array.shape))
        bounds = ", ".join(str(n) if d in dynamic else "?" for d, n in enumerate(array.shape))
        return f"tensor<{dims}x{element}{f', #stablehlo.bounds<{bounds}>' if dynamic else ''}>"

    dims, lines = [d for d, size in enumerate(sizes) if size is not None], []
    for i, d in enumerate(dims):
        lines += [
            f"%n{i} = stablehlo.constant dense<{sizes[d]}> : tensor<i32>",
            f"%v{i + 1} = stablehlo.set_dimension_size %v{i}, %n{i}, dim = {d} : "
            f"({kind(dims[:i])}, tensor<i32>) -> {kind(dims[: i + 1])}",
        ]
    lines.append(f"return %v{len(dims)} : {kind(dims)}")
    text = "\n".join([f"func.func @main(%v0: {kind([])}) -> {kind(dims)} {{", *lines, "}"])
    device = jax.devices()[0]
    program = device.client.compile_and_load(text, [device], get_compile_options(1, 1))
    (result,) = program.execute([jax.device_put(array, device)])
    result.block_until_ready()
    return ctypes.string_at(result.unsafe_buffer_pointer(), array.nbytes + 4 * array.ndim)


@pytest.mark.parametrize(
    ("text", "dtype", "element", "sizes"),
    [
        ("s32[<=3,<=4]", "int32", "i32", (2, 2)),
        ("s32[<=3,4]", "int32", "i32", (2, None)),
        ("s8[<=3,<=3]", "int8", "i8", (3, 1)),
        ("bf16[2,<=5,<=3]", "bfloat16", "bf16", (None, 4, 2)),
        ("f32[<=6]", "float32", "f32", (0,)),
    ],
)
def test_buffers_match_xla_on_cpu(text, dtype, element, sizes):
    shape = BoundedShape.parse(text)
    assert (str(shape), pickle.loads(pickle.dumps(shape))) == (text, shape)
    array = np.arange(1, np.prod(shape.bounds) + 1).astype(dtype).reshape(shape.bounds)
    live = array[tuple(map(slice, sizes))]
    theirs, ours = (
        xla_buffer(array, sizes, element),
        shapes.slice_to_dynamic(array, live.shape, shape),
    )
    assert (ours[: live.nbytes], ours[array.nbytes :]) == (
        theirs[: live.nbytes],
        theirs[array.nbytes :],
    )
    padded, found = shapes.pad_to_static(theirs, text, fill=-1)
    assert found == live.shape
    assert np.array_equal(padded, shapes.pad([live], shape.bounds, -1)[0][0])


def test_damaged_buffers():
    good = shapes.slice_to_dynamic(np.ones((3, 4), np.int32), (2, 4))
    for sizes in ((4, 4), (-1, 4), (2, 3)):
        with refused("bad_sizes"):
            shapes.read_sizes(good[:-8] + np.int32(sizes).tobytes(), "s32[<=3,4]")
    with refused("bad_buffer", "56 bytes"):
        shapes.pad_to_static(good[:-1], "s32[<=3,4]")


def test_shape_text():
    assert str(BoundedShape.parse(" F32[ <=2, 3 ]{1,0} ")) == "f32[<=2,3]"
    assert BoundedShape.parse("pred[]").buffer_bytes == 1
    for text in (
        "s32",
        "s32[3",
        "s32[<3]",
        "s32[-1]",
        "s32[3,]",
        "s32[2,2]{0,1}",
        "(s32[1])",
        "s32[?]",
    ):
        with refused("bad_shape_text"):
            BoundedShape.parse(text)
    with refused("unknown_element_type"):
        BoundedShape.parse("s4[2]")


def test_buckets_cover_their_limit():
    buckets = Buckets.doubling(16, limit=586)
    assert buckets.sizes == (16, 32, 64, 128, 256, 512, 586)
    want = [min(size for size in buckets.sizes if size >= n) for n in range(587)]
    assert buckets.round_up(range(587)).tolist() == want == list(map(buckets.round_up, range(587)))
    with refused("over_bound", "length 1 is 587"):
        buckets.round_up([1, 587])


def test_doubling_then_steps():
    buckets = Buckets.doubling(16, 512, step=64)
    assert (len(buckets.sizes), buckets.round_up(300), buckets.round_up(320)) == (10, 320, 320)
    waste = buckets.waste([300, 320])
    assert (waste.padding, waste.total, waste.fraction) == (20, 640, 20 / 640)
    for sizes in ([], [0], [4, 4]):
        with refused("bad_buckets"):
            Buckets(sizes)
    with refused("too_many_buckets"):
        Buckets.doubling(1, 2**60, step=1)


@settings(max_examples=300)
@given(
    st.lists(st.integers(0, 14), min_size=1, max_size=30),
    st.integers(1, 4),
    st.integers(1, 3),
    st.sampled_from([None, 14, 17]),
)
def test_fit_against_brute_force(lengths, count, multiple, limit):
    fitted = Buckets.fit(lengths, count, multiple=multiple, limit=limit)
    last = limit or max(1, -(-max(lengths) // multiple)) * multiple
    choices = (itertools.combinations(range(multiple, last, multiple), k) for k in range(count))
    least = min(
        sum(min(size for size in (*sizes, last) if size >= n) - n for n in lengths)
        for sizes in itertools.chain(*choices)
    )
    assert (fitted.waste(lengths).padding, fitted.sizes[-1]) == (least, last)
    assert len(fitted.sizes) <= count
    assert all(size % multiple == 0 for size in fitted.sizes[:-1])


def test_the_example_saves_compiles(run_isolated):
    printed = run_isolated(ROOT / "examples/bucketed_batches.py")
    without, bucketed = map(int, re.findall(r"(\d+) compiles", printed))
    assert bucketed <= 3 < 20 <= without
