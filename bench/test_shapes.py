import itertools
import time

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from meshwright import shapes
from racing import Peer, copy_limit, optional

torch, tf = optional("torch"), optional("tensorflow")
BATCHES = pytest.mark.parametrize(("count", "longest"), [(4096, 64), (256, 2048)])


def ragged(count, longest):
    rng = np.random.default_rng(0)
    lengths = [longest, *rng.integers(1, longest + 1, count - 1)]
    return [rng.integers(32_000, size=n, dtype=np.int32) for n in lengths]


def by_loop(rows):
    out = np.zeros((len(rows), max(map(len, rows))), np.int32)
    for target, row in zip(out, rows, strict=True):
        target[: len(row)] = row
    return out


def by_mask(rows):
    lengths = np.fromiter(map(len, rows), np.int32, len(rows))
    live = np.arange(lengths.max(), dtype=np.int32) < lengths[:, None]
    out = np.zeros(live.shape, np.int32)
    if isinstance(rows[0], list):
        out[live] = np.fromiter(itertools.chain.from_iterable(rows), np.int32, lengths.sum())
    else:
        out[live] = np.concatenate(rows)
    return out


def best_numpy(rows, want):
    def seconds(idiom):
        start = time.perf_counter()
        found = idiom(rows)
        took = time.perf_counter() - start
        assert_array_equal(found, want)
        return took

    best = min(by_loop, by_mask, key=lambda idiom: min(seconds(idiom) for _ in range(5)))
    return Peer("best NumPy", lambda: best(rows))


@BATCHES
def test_pad_arrays(race, count, longest):
    rows = ragged(count, longest)
    want = shapes.pad(rows)[0]
    peers = [best_numpy(rows, want)]
    if torch:
        tensors, pad = list(map(torch.from_numpy, rows)), torch.nn.utils.rnn.pad_sequence
        assert_array_equal(pad(tensors, True), want)
        peers.append(Peer("`pad_sequence`", lambda: pad(tensors, True)))
    race(
        f"`pad`, {count:,} arrays of 1 to {longest:,}",
        lambda: shapes.pad(rows),
        *peers,
        copy_limit(want.nbytes),
    )


@BATCHES
def test_pad_lists(race, count, longest):
    rows = [row.tolist() for row in ragged(count, longest)]
    peer = best_numpy(rows, shapes.pad(rows, dtype=np.int32)[0])
    race(
        f"`pad`, {count:,} lists of 1 to {longest:,}",
        lambda: shapes.pad(rows, dtype=np.int32),
        peer,
    )


@numba.njit
def compiled_pad(values, offsets, width):
    out = np.zeros((len(offsets) - 1, width), values.dtype)
    for i in range(len(out)):
        for j in range(offsets[i + 1] - offsets[i]):
            out[i, j] = values[offsets[i] + j]
    return out


@BATCHES
def test_pad_values(race, count, longest):
    rows = ragged(count, longest)
    values, offsets = np.concatenate(rows), np.cumsum([0, *map(len, rows)])
    want = by_loop(rows)
    assert_array_equal(shapes.pad_values(values, offsets)[0], want)
    assert_array_equal(compiled_pad(values, offsets, longest), want)
    peers = [
        copy_limit(want.nbytes),
        Peer("numba", lambda: compiled_pad(values, offsets, longest)),
    ]
    if tf:
        tensor = tf.RaggedTensor.from_row_splits(values, offsets)
        assert_array_equal(tensor.to_tensor(), want)
        peers.append(Peer("`tf.RaggedTensor`", tensor.to_tensor))
    race(
        f"`pad_values`, {count:,} of 1 to {longest:,}",
        lambda: shapes.pad_values(values, offsets),
        *peers,
    )


@BATCHES
def test_unpad(race, count, longest):
    rows = ragged(count, longest)
    padded, sizes = shapes.pad(rows)
    values = np.concatenate(rows)
    assert_array_equal(shapes.unpad_values(padded, sizes)[0], values)
    limit = copy_limit(values.nbytes)
    race(
        f"`unpad_values`, {count:,} of 1 to {longest:,}",
        lambda: shapes.unpad_values(padded, sizes),
        limit,
    )


@BATCHES
def test_unpad_to_views(race, count, longest):
    padded, sizes = shapes.pad(ragged(count, longest))

    def slices():
        return [row[:n] for row, n in zip(padded, sizes[:, 0].tolist(), strict=True)]

    assert all(map(np.array_equal, shapes.unpad(padded, sizes), slices()))
    race(
        f"`unpad` to views, {count:,}",
        lambda: shapes.unpad(padded, sizes),
        Peer("NumPy slices", slices),
    )


@pytest.mark.parametrize("reuse", [False, True])
def test_pad_images(race, reuse, threads):
    rng = np.random.default_rng(0)
    images = [rng.random((*rng.integers(64, 513, 2), 3), np.float32) for _ in range(64)]
    out = np.ones((64, 512, 512, 3), np.float32) if reuse else None

    def with_numpy():
        result = out if reuse else np.zeros((64, 512, 512, 3), np.float32)
        for target, image in zip(result, images, strict=True):
            height, width, _ = image.shape
            target[:height, :width] = image
            if reuse:
                target[:height, width:] = target[height:] = 0
        return result

    assert np.array_equal(shapes.pad(images, (512, 512, 3), out=out)[0].copy(), with_numpy())
    peer = Peer("best NumPy", with_numpy)
    work = f"`pad`, 64 images{' with `out=`' if reuse else ''}{threads}"
    race(work, lambda: shapes.pad(images, (512, 512, 3), out=out), peer, rounds=11)


def test_to_shapes(race):
    rng = np.random.default_rng(0)
    vectors = [rng.integers(1, 1024, rng.integers(1, 6)) for _ in range(10_000)]
    peer = Peer("unchecked `tolist`", lambda: [tuple(v.tolist()) for v in vectors])
    assert shapes.to_shapes(vectors) == peer.call()
    race("`to_shapes`, 10,000 vectors", lambda: shapes.to_shapes(vectors), peer)


def test_fit(benchmark, report):
    lengths = np.random.default_rng(0).permutation(1_000_000) + 1
    fitted = benchmark.pedantic(shapes.Buckets.fit, (lengths, 8), rounds=5)
    assert fitted.sizes == tuple(range(125_000, 1_000_001, 125_000))
    report("`Buckets.fit`, a million distinct lengths", f"{benchmark.stats.stats.median:.2f} s")
