"""Random arrays, destinations and options, against NumPy."""

import numpy as np
import pytest
from tensorspan import copy_into

SOURCE_TYPES = ["?", "i1", "u1", "i2", "u2", "i4", "i8", "f2", "f4", "f8", ">f4", ">i2"]
DESTINATION_TYPES = ["i1", "u1", "i2", "u2", "i4", "i8", "f2", "f4", "f4", "f4", "f8"]
CANARY = 0x5A


def make_strided(random, shape, dtype):
    """Returns a view with permuted, stepped and reversed axes, and the array that holds it."""
    order = random.permutation(len(shape)) if random.random() < 0.4 else np.arange(len(shape))
    steps = random.choice([1, 1, 1, 1, -1, 2, -3], len(shape))
    margins = random.choice([0, 0, 0, 1, 5], len(shape))
    base = np.empty([shape[i] * abs(steps[i]) + margins[i] for i in order], dtype)
    base.view("u1")[...] = CANARY
    view = base.transpose(np.argsort(order))[tuple(slice(None, None, step) for step in steps)]
    return view[tuple(slice(extent) for extent in shape)], base


def make_shape(random, max_size):
    while True:
        shape = random.choice([1, 2, 3, 3, 4, 7, 16, 33, 70, 300, 1100], random.integers(1, 5))
        if shape.prod() <= max_size:
            return tuple(map(int, shape))


def make_operand(random, shape):
    kind = random.integers(4)
    if kind < 2:
        return None if kind == 0 else float(random.normal())
    axis = random.integers(len(shape))
    values = random.normal(size=shape[axis]).astype(random.choice(["f4", "f8"]))
    return values.reshape(-1, *[1] * (len(shape) - 1 - axis))


def compute_expected(values, dtype, cast, scale, offset):
    if scale is not None or offset is not None:
        is_single = np.can_cast(values.dtype, "f4") and np.dtype(dtype).itemsize <= 4
        real = np.dtype("f4" if is_single else "f8").type
        values = values.astype(real)
        values = values if scale is None else values * np.asarray(scale).astype(real)
        values = values if offset is None else values + np.asarray(offset).astype(real)
    if np.dtype(dtype).kind == "f":
        return values.astype(dtype)
    whole = (np.rint if cast == "round" else np.trunc)(values.astype("f8"))
    return whole.clip(np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


def check_random_copy(random, max_size):
    shape = make_shape(random, max_size)
    source, _ = make_strided(random, shape, random.choice(SOURCE_TYPES))
    source[...] = random.integers(0, 400, shape) / 4
    dtype = random.choice(DESTINATION_TYPES)
    options = {"cast": "checked" if dtype[0] == "f" else str(random.choice(["saturate", "round"]))}
    values = source
    if random.random() < 0.3:
        options["indices"] = random.integers(0, shape[0], random.integers(1, 2 * shape[0] + 2))
        values = source[options["indices"]]
    out_shape = values.shape
    if random.random() < 0.25:
        options["pad"] = 9
        out_shape = (len(values), *(n + random.integers(3) for n in values.shape[1:]))
    inside = tuple(slice(extent) for extent in values.shape)
    scale, offset = make_operand(random, out_shape), make_operand(random, out_shape)
    out, base = make_strided(random, out_shape, dtype)
    checks = {"require_finite": random.random() < 0.2, "preserve_on_error": random.random() < 0.7}

    copy_into(source, out, scale=scale, offset=offset, **options, **checks)

    expected = np.full(out_shape, 9, dtype)
    cropped = [
        x if np.ndim(x) == 0 else np.broadcast_to(x, out_shape)[inside] for x in (scale, offset)
    ]
    expected[inside] = compute_expected(values, dtype, options["cast"], *cropped)
    context = (
        source.dtype,
        shape,
        source.strides,
        dtype,
        out.strides,
        np.shape(scale),
        np.shape(offset),
        list(options),
        checks,
    )
    assert out.tobytes() == expected.tobytes(), context
    out[...] = np.full(out.itemsize, CANARY, "u1").view(dtype)[0]
    assert (base.view("u1") == CANARY).all(), context


@pytest.mark.usefixtures("cpu_level")
@pytest.mark.parametrize("seed", range(4))
def test_options_match_numpy_and_write_only_the_destination(seed):
    random = np.random.default_rng(seed)
    for _ in range(400):
        check_random_copy(random, 30_000)


@pytest.mark.usefixtures("cpu_level")
@pytest.mark.parametrize("seed", range(2))
def test_the_first_invalid_value_is_reported_and_nothing_is_written(seed):
    random = np.random.default_rng(seed)
    for _ in range(200):
        shape = make_shape(random, 30_000)
        source, _ = make_strided(random, shape, random.choice(["f2", "f4", "f8"]))
        source[...] = 1
        flat_indices = random.integers(0, source.size, 3)
        source[np.unravel_index(flat_indices, shape)] = np.nan
        out, base = make_strided(random, shape, random.choice(DESTINATION_TYPES))
        index = tuple(map(int, np.unravel_index(flat_indices.min(), shape)))
        with pytest.raises(ValueError, match="NaN") as raised:
            copy_into(
                source, out, cast="round", scale=make_operand(random, shape), require_finite=True
            )
        assert f"index {index if len(shape) > 1 else index[0]} " in str(raised.value)
        assert (base.view("u1") == CANARY).all()
