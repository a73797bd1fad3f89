"""Sources that have a fast path, at the points where they enter and leave it."""

import collections

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import tensorflow as tf
from tensorspan import asarray, copy_into, pack_strings


def copy_as(source, shape, dtype, **options):
    out = np.zeros(shape, dtype)
    copy_into(source, out, **options)
    return out


@pytest.mark.parametrize(
    "values",
    [
        range(0),
        range(3000),
        range(5, -4000, -3),
        range(-(2**63), 2**63 - 1, 2**55),
        range(2**63 - 300, 2**63),
    ],
    ids=str,
)
def test_a_range(values):
    assert copy_as(values, len(values), "i8").tolist() == list(values)
    rows = [values, list(values), values]
    assert copy_as(rows, (3, len(values)), "i8").tolist() == [list(values)] * 3


def test_a_range_that_does_not_fit():
    assert copy_as(range(2**63, 2**63 + 9), 9, "u8").tolist() == list(range(2**63, 2**63 + 9))
    out = np.zeros(70_000, "u2")
    with pytest.raises(OverflowError, match="65536 at index 65536"):
        copy_into(range(70_000), out)
    assert not out.any()


def test_hashes_and_other_large_integers_stay_exact():
    rng = np.random.default_rng(0)
    hashes = [*rng.integers(0, 2**64, 2000, "u8").tolist(), 2**64 - 1, 0, True]
    assert copy_as(hashes, len(hashes), "u8").tolist() == hashes
    mixed = [*hashes, -1, 2**70, 0.5, -(2**62) - 1, 2**53 + 1, -(2**70)] * 2
    assert copy_as(mixed, len(mixed), "f8").tolist() == list(map(float, mixed))
    # Through a double, this would be a tie, and round down.
    assert copy_as([2**60 + 2**36 + 1] * 300, 300, "f4").tolist() == [2**60 + 2**37] * 300
    for invalid in (-1, 2**64):
        with pytest.raises(OverflowError, match="index 2003"):
            copy_as([*hashes, invalid], len(hashes) + 1, "u8")


def test_a_list_subclass_gives_the_items_that_indexing_does():
    floats = type("Floats", (list,), {})([1.0, 2.0, 3.0])
    assert copy_as(floats, 3, "f4").tolist() == [1, 2, 3]
    type(floats).__getitem__ = lambda self, index: -list.__getitem__(self, index)
    assert copy_as(floats, 3, "f4").tolist() == [-1, -2, -3]
    shortened = type("Shortened", (tuple,), {"__len__": lambda _: 2})([1.0, 2.0, 3.0])
    assert copy_as(shortened, 2, "f4").tolist() == [1, 2]
    point = collections.namedtuple("point", "x y")
    assert copy_as([point(1, 2.5), point(3, 4)], (2, 2), "f4").tolist() == [[1, 2.5], [3, 4]]


def test_items_of_more_classes_than_the_type_cache_holds():
    classes = [type("Float", (float,), {}) for _ in range(600)]
    items = [classes[i % 600](i) for i in range(1800)]
    assert copy_as(items, 1800, "f4").tolist() == items


@pytest.mark.parametrize("order", "CF")
def test_an_object_array_reports_indices_in_its_own_shape(order):
    expected = np.arange(6000).reshape(100, 20, 3)
    objects = expected.astype(object, order=order)
    objects[3, 2, 1] = np.array(expected[3, 2, 1])
    np.testing.assert_array_equal(copy_as(objects, expected.shape, "i4"), expected)
    for item, error in ((None, ValueError), ([1, 2], ValueError), (2**40, OverflowError)):
        objects[70, 5, 2] = item
        with pytest.raises(error, match=r"\(70, 5, 2\)"):
            copy_as(objects, expected.shape, "i4")


@pytest.mark.parametrize("index_type", ["i1", "u1", "i2", "i4", "u4", "i8"])
@pytest.mark.parametrize("value_type", ["i2", "f4", "i8"])
def test_a_dictionary_checks_every_code(index_type, value_type):
    rng = np.random.default_rng(0)
    values = rng.integers(0, 999, 200 if index_type == "u1" else 100).astype(value_type)
    codes = rng.integers(0, len(values), 3001).astype(index_type)
    column = pa.DictionaryArray.from_arrays(codes, values)
    np.testing.assert_array_equal(copy_as(column[7:], 2994, "f8"), values[codes[7:]])
    for index in (0, 511, 512, 1500, 3000):
        for code in (len(values), -1):
            invalid = codes.copy()
            invalid[index] = np.array(code).astype(index_type)
            with pytest.raises(ValueError, match="out of bounds"):
                copy_as(pa.DictionaryArray.from_arrays(invalid, values, safe=False), 3001, "f8")


def test_a_categorical_with_a_few_missing_values():
    values = np.random.default_rng(0).integers(0, 300, 5000).astype("f8")
    values[[0, 700, 701, 4999]] = np.nan
    out = copy_as(pd.Categorical(values), 5000, "f4", missing=-1)
    np.testing.assert_array_equal(out, np.nan_to_num(values, nan=-1))


@pytest.mark.parametrize("array_class", [pa.ListArray, pa.LargeListArray])
def test_short_lists_are_checked_in_every_block(array_class):
    values, offsets = np.arange(6000.0), np.arange(0, 6001, 2)
    column = array_class.from_arrays(offsets, values)
    np.testing.assert_array_equal(copy_as(column[3:], (2997, 2), "f4").ravel(), values[6:])
    for row in (1, 15, 16, 17, 1039, 1040, 2100, 2991, 2998):
        ragged = array_class.from_arrays(offsets + (np.arange(3001) == row + 1), values)
        with pytest.raises(ValueError, match=f"ragged rows.* index {row}, got 3"):
            copy_as(ragged, (3000, 2), "f4")


def test_many_small_chunks_stay_exact():
    values = np.arange(1000) + 2**60
    column = pa.chunked_array(np.split(values, 100))
    np.testing.assert_array_equal(copy_as(column, 1000, "i8"), values)
    column = pa.chunked_array([*column.chunks, pa.array([None], "i8")])
    assert copy_as(column, 1001, "i8", missing=7).tolist() == [*values, 7]
    with pytest.raises(TypeError, match="a date or a duration"):
        copy_as(pa.chunked_array(np.split(values.astype("M8[ns]"), 100)), 1000, "i8")


@pytest.mark.parametrize("dtype", [tf.int64, tf.float16, tf.bfloat16, tf.bool])
@pytest.mark.parametrize("split_type", [tf.int32, tf.int64])
def test_a_ragged_tensor_equals_its_dense_form(dtype, split_type):
    values = tf.cast(tf.reshape(tf.range(36), (6, 3, 2)), dtype)
    for lengths in ([[2, 2, 2]], [[1, 0, 5]], [[2, 1], [1, 2, 3]], [[1, 1], [3, 3]]):
        ragged = tf.RaggedTensor.from_nested_row_lengths(values, lengths)
        ragged = ragged.with_row_splits_dtype(split_type)
        expected = ragged.to_tensor().numpy().astype("f8")
        np.testing.assert_array_equal(asarray(ragged, "f8", pad=0), expected)


def test_small_arrays_follow_the_rules_of_large_ones():
    out = np.zeros((2, 3), "u1")
    with pytest.raises(OverflowError, match=r"300 at index \(1, 2\)"):
        copy_into(np.array([[1, 2, 3], [4, 5, 300]]), out)
    with pytest.raises(ValueError, match="shape"):
        copy_into(np.ones((3, 2), "u1"), out)
    with pytest.raises(ValueError, match="read-only"):
        copy_into(np.ones(6, "u1"), np.frombuffer(bytes(6), "u1"))
    assert not out.any()


@pytest.mark.parametrize("rate", [0, 0.002, 0.02, 0.1, 0.5])
def test_text_with_any_share_of_other_characters(rate):
    rng = np.random.default_rng(0)
    for others in ("é", "é東", "\x80ÿĀ東🙂"):
        codes = rng.integers(1, 128, (200, 300), "u4")
        is_other = rng.random(codes.shape) < rate
        codes[is_other] = rng.choice([*map(ord, others)], is_other.sum())
        codes[np.arange(300) >= rng.integers(0, 301, (200, 1))] = 0
        array = codes.view("U300")[:, 0]
        texts = [text.encode() for text in array]
        expected = b"".join(len(text).to_bytes(4, "little") + text for text in texts)
        for source in (array, array.tolist(), array.astype(">U300")):
            assert pack_strings(source).tobytes() == expected


@pytest.mark.parametrize("code", [0xD800, 0x110000, 0x80000041])
def test_an_invalid_code_point_among_ascii(code):
    codes = np.full((3, 200), ord("a"), "u4")
    codes[1, 50] = code
    with pytest.raises(ValueError, match="index 1"):
        pack_strings(codes.view("U200")[:, 0])


@pytest.mark.parametrize("size", [3, 256, 257, 512, 513, 4096, 4097])
@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "i8"])
def test_a_short_strided_array(size, dtype):
    stored = (np.arange(2 * size) % 100).astype(dtype)
    for out_type in (dtype, "i1", "f8"):
        np.testing.assert_array_equal(copy_as(stored[::-2], size, out_type), stored[::-2])
    with pytest.raises(ValueError, match="share memory"):
        copy_into(stored[::2], stored[:size])
    stored[-2] = 200
    out = np.zeros(size, "i1")
    with pytest.raises(OverflowError, match=f"200 at index {size - 1}"):
        copy_into(stored[::2], out)
    assert not out.any()


@pytest.mark.parametrize("width", [257, 600, 1031])
def test_byte_strings_with_long_padding(width):
    texts = [b"", *(b"\0" * (length - 1) + b"a" for length in range(1, width + 1))]
    expected = b"".join(len(text).to_bytes(4, "little") + text for text in texts)
    assert pack_strings(np.array(texts, f"S{width}")).tobytes() == expected
