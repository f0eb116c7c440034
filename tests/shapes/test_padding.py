import tracemalloc

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from meshwright import shapes
from support import refused

DTYPES = [
    "?",
    "u1",
    "i2",
    "i4",
    ">i4",
    "i8",
    "f4",
    "c16",
    ml_dtypes.bfloat16,
    ml_dtypes.float8_e4m3fn,
]
LAYOUTS = [lambda a: a, np.asfortranarray, lambda a: a[::-1], lambda a: a.repeat(2, -1)[..., ::2]]


def reference(arrays, bounds, fill, side):
    padded = np.full((len(arrays), *bounds), fill, arrays[0].dtype)
    for target, array in zip(padded, arrays, strict=True):
        kept = array[tuple(map(slice, bounds))]
        starts = np.subtract(bounds, kept.shape) * (side == "left")
        target[tuple(map(slice, starts, starts + kept.shape))] = kept
    return padded


@st.composite
def batches(draw):
    rank, dtype = draw(st.integers(1, 3)), draw(st.sampled_from(DTYPES))
    sizes = st.tuples(*[st.integers(0, 140 if rank == 1 else 3)] * rank)
    rng = np.random.default_rng(0)
    layouts = st.sampled_from(LAYOUTS[: draw(st.sampled_from([1, 4]))])
    found = draw(st.lists(sizes, min_size=1, max_size=6))
    return [draw(layouts)(rng.integers(2, 9, shape).astype(dtype)) for shape in found]


@settings(max_examples=300)
@given(batches(), st.sampled_from(["left", "right"]), st.integers(0, 1), st.integers(-1, 2))
def test_pad_and_unpad_against_the_reference(kernel_path, arrays, side, fill, slack):
    bounds = np.maximum(np.max([a.shape for a in arrays], axis=0) + slack, 0).tolist()
    padded, sizes = shapes.pad(arrays, bounds, fill, side=side, truncate=slack < 0)
    assert_array_equal(padded, reference(arrays, bounds, fill, side))
    assert (padded.dtype.type, sizes.dtype) == (arrays[0].dtype.type, np.int64)
    live = reference([np.ones(a.shape, bool) for a in arrays], bounds, False, side)
    assert_array_equal(shapes.mask(sizes, bounds, side=side), live)
    for copy in (False, True):
        for found, array in zip(
            shapes.unpad(padded, sizes, side=side, copy=copy), arrays, strict=True
        ):
            assert_array_equal(found, array[tuple(map(slice, bounds))], strict=array.dtype.isnative)
            assert np.shares_memory(found, padded) == (found.size > 0 and not copy)


@given(
    st.lists(st.integers(0, 32), max_size=9),
    st.sampled_from([(), (3,), (2, 0)]),
    st.sampled_from(["left", "right"]),
    st.sampled_from(["i4", "f8", "u1", "i1"]),
)
def test_values_and_lists_agree_with_arrays(kernel_path, lengths, inner, side, dtype):
    offsets = np.cumsum([0, *lengths])
    values = np.random.default_rng(0).integers(99, size=(offsets[-1], *inner)).astype(dtype)
    arrays = np.split(values, offsets[1:])[:-1]
    options = {"bounds": (32, *inner), "fill": 7, "side": side}
    padded, sizes = shapes.pad_values(values, offsets, **options)
    assert_array_equal(shapes.pad(arrays, dtype=dtype, **options)[0], padded, strict=True)
    if not inner:
        out = np.empty_like(padded)
        assert shapes.pad([a.tolist() for a in arrays], out=out, **options)[0] is out
        assert_array_equal(out, padded)
    for out in (None, np.empty_like(values)):
        back, starts = shapes.unpad_values(padded, sizes, out, side=side)
        assert_array_equal(back, values, strict=True)
        assert_array_equal(starts, offsets)


@pytest.mark.parametrize(("fill", "shift"), [(0, None), (0, 0), (1.5, 3)])
def test_outputs_too_large_for_the_cache(kernel_path, max_threads, fill, shift):
    arrays = [np.random.default_rng(n).random((n, 1201 - n, 3), np.float32) for n in (1100, 3, 700)]
    want = reference(arrays, (1100, 1198, 3), fill, "right")
    out = (
        None
        if shift is None
        else np.ones(want.size + shift, np.float32)[shift:].reshape(want.shape)
    )
    tracemalloc.start()
    padded, _ = shapes.pad(arrays, fill=fill, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(padded, want)
    assert peak < 100_000 + want.nbytes * (out is None)


def test_bounds():
    arrays = [np.ones((5, 3)), np.ones((2, 1))]
    buckets = shapes.Buckets([4, 16])
    for options, bounds in (
        ({}, (5, 3)),
        ({"bounds": 7}, (7, 3)),
        ({"multiple": (8, 2)}, (8, 4)),
        ({"bounds": buckets}, (16, 3)),
        ({"bounds": (None, buckets)}, (5, 4)),
    ):
        assert shapes.pad(arrays, **options)[0].shape == (2, *bounds)
    assert shapes.pad([], (3, 4))[0].shape == (0, 3, 4)
    assert shapes.pad([np.array(1), np.array(2)])[0].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("entries", "dtype", "want"),
    [
        ([[], [1, 2**40]], "i8", [[0, 0], [1, 2**40]]),
        ([[1], (2, 0.5)], "f8", [[1, 0], [2, 0.5]]),
        ([[True], []], "?", [[True], [False]]),
        ([[[1], [2]], [], [[3, 4]]], "i8", [[[1, 0], [2, 0]], [[0, 0], [0, 0]], [[3, 4], [0, 0]]]),
        ([np.int8([1]), [2, 3]], "i1", [[1, 0], [2, 3]]),
        ([np.array(["ab"]), np.array(["c", "de"])], "U2", [["ab", ""], ["c", "de"]]),
    ],
)
def test_lists(entries, dtype, want):
    assert_array_equal(shapes.pad(iter(entries))[0], np.array(want, dtype), strict=True)


@pytest.mark.parametrize(
    ("entries", "options", "kind", "where"),
    [
        ([[1], [1, 2, 3]], {}, "over_bound", "dimension 0 of entry 1"),
        ([[1], [1, 2**31]], {}, "does_not_fit", "entry 1"),
        ([[1], [1, 2**70]], {}, "does_not_fit", "entry 1"),
        ([[1], [1, 0.5]], {}, "does_not_fit", "entry 1"),
        ([[1], [1, None]], {}, "does_not_fit", "entry 1"),
        ([[1], ["1"]], {}, "does_not_fit", "entry 1"),
        ([[1], [[1]]], {}, "mixed_ranks", "entry 1"),
        ([[1], [[1], [1, 2]]], {}, "bad_array", "entry 1"),
        ([np.int32([1]), np.int64([1])], {}, "mixed_dtypes", "entry 1"),
        ([np.int64([1])] * 2, {}, "bad_out", "dtype"),
        ([np.array([1], object)] * 2, {}, "bad_dtype", "object"),
        ([[1], [1]], {"fill": 2**31}, "does_not_fit", "fill"),
        ([[1], [1]], {"fill": np.nan}, "does_not_fit", "fill"),
        ([[1], [1]], {"bounds": 2**50}, "too_many_elements", "limit"),
        ([[1], [1]], {"side": "top"}, "bad_choice", "side"),
    ],
)
def test_errors_leave_out_untouched(entries, options, kind, where):
    out = np.full((2, 2), -7, np.int32)
    with refused(kind, where):
        shapes.pad(entries, **{"bounds": 2, "out": out, **options})
    assert (out == -7).all()


@pytest.mark.parametrize(
    ("dtype", "good", "bad"),
    [
        ("u1", 255.0, -1),
        ("?", 1, 2),
        ("f4", 0.1, 1e39),
        ("f4", -np.inf, 2**24 + 1),
        ("f8", np.nan, 1j),
        (ml_dtypes.bfloat16, -np.inf, 257),
        (ml_dtypes.float8_e4m3fn, 448, np.inf),
        ("S2", b"ab", b"abc"),
    ],
)
def test_fills(dtype, good, bad):
    arrays = [np.zeros(0, dtype)]
    assert shapes.pad(arrays, 1, good)[0].tobytes() == np.array(good).astype(dtype).tobytes()
    with refused("does_not_fit"):
        shapes.pad(arrays, 1, bad)


def test_out_may_not_overlap():
    out = np.zeros((2, 4))
    with refused("bad_out", "shares"):
        shapes.pad([np.ones(4), out[0, ::-2]], out=out)
    with refused("bad_out", "shares"):
        shapes.pad_values(out[1], [0, 0, 4], out=out)


def test_bad_offsets_and_sizes():
    for offsets in ([], [0, 5], [2, 1], [-1, 1]):
        with refused("bad_offsets"):
            shapes.pad_values(np.ones(4), offsets)
    for undo in (shapes.unpad, shapes.unpad_values):
        for sizes, kind in (([1, 4], "over_bound"), ([-1, 1], "negative_dim"), ([1], "bad_shape")):
            with refused(kind):
                undo(np.ones((2, 3)), sizes)


def test_lists_are_read_no_further_than_the_rule_keeps():
    assert shapes.pad([[1, 2, 2**40]], 2, truncate=True, dtype="int32")[0].tolist() == [[1, 2]]
    assert shapes.pad([[1, 2, 3.5], []], 2, 0.5, truncate=True)[0].tolist() == [[1, 2], [0.5, 0.5]]
    endless = [[0] * 10**6] * 10**6
    with refused("over_bound"):
        shapes.pad(endless, 8)
    with refused("too_many_elements"):
        shapes.pad(endless)


@pytest.mark.parametrize("side", ["left", "right"])
def test_lists_go_into_out_with_no_second_padded_array(side):
    lists, out = [[1, 2], [], [3]], np.empty((3, 2**20), np.int32)
    tracemalloc.start()
    try:
        shapes.pad(lists, 2**20, -1, out, side=side)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < out.nbytes / 100
    assert_array_equal(out, shapes.pad(lists, 2**20, -1, side=side)[0])
    with refused("bad_out"):
        shapes.pad([[1]], 2**36, out=out)


def test_values_with_offsets_are_cut_along_inner_dimensions():
    values = np.arange(24).reshape(4, 3, 2)
    padded, sizes = shapes.pad_values(values, [0, 3, 4], (2, 2, 1), -1, truncate=True)
    assert padded[..., 0].tolist() == [[[0, 2], [6, 8]], [[18, 20], [-1, -1]]]
    assert sizes.tolist() == [[2, 2, 1], [1, 2, 1]]
