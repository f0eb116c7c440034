"""Ragged batches through a jitted function: the same answers from far fewer compiles."""

import jax
import jax.numpy as jnp
import numpy as np

import meshwright as mw


def mean_scores(
    batches: list[list[np.ndarray]], bounds: mw.shapes.Buckets | None
) -> tuple[np.ndarray, int]:
    """Return the mean of tanh over each row, and how many times JAX compiled."""
    compiles = 0

    @jax.jit
    def score(rows: jax.Array, live: jax.Array) -> jax.Array:
        nonlocal compiles
        compiles += 1  # This line runs only when JAX meets a new shape.
        return jnp.tanh(rows).mean(axis=1, where=live)

    results = []
    for batch in batches:
        padded, sizes = mw.shapes.pad(batch, bounds, fill=np.nan)
        results.append(score(padded, mw.shapes.mask(sizes, bounds)))
    return np.concatenate(results), compiles


rng = np.random.default_rng(0)
lengths = rng.integers(1, 500, size=(24, 4))
batches = [[rng.random(n, np.float32) for n in row] for row in lengths]
unpadded = [np.tanh(row).mean() for batch in batches for row in batch]

buckets = mw.shapes.Buckets.fit(lengths.max(axis=1), count=3, multiple=128)
for label, bounds in (("without buckets", None), (f"with buckets {buckets.sizes}", buckets)):
    scores, compiles = mean_scores(batches, bounds)
    np.testing.assert_allclose(scores, unpadded, rtol=1e-5)
    print(f"{compiles} compiles {label}")
