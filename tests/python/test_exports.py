"""Objects whose memory, or one of whose exports, differs from their logical values."""

import collections
import ctypes
import io
import types

import fake_dlpack
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import tensorflow as tf
import torch
import wrapt
import xarray as xr
from packing import pack_reference
from PIL import Image
from probe_helpers import Source, read_array, read_values, read_vector
from routes import make_exporter, make_object
from tensorspan import copy_into, pack_strings
from torch.utils._pytree import tree_map


def test_xarray_coordinates_are_not_data():
    numbers = xr.DataArray([[1.0, 2, 3]], dims=("y", "x"), coords={"x": [10, 20, 30]})
    assert (
        read_values(numbers)
        == read_values(numbers.chunk())
        == read_values(numbers.variable)
        == [[1, 2, 3]]
    )
    assert read_values(numbers[0]) == [1, 2, 3]
    assert read_values(numbers.x) == [10, 20, 30]
    strings = xr.DataArray(["a", "b"], dims="x", coords={"x": ["p", "q"]})
    assert pack_strings(strings).tobytes() == pack_reference(["a", "b"])


@pytest.mark.parametrize(
    "mismatched_export",
    [
        {
            "__arrow_c_stream__": staticmethod(
                pa.table({"a": [9, 9], "b": [9, 9]}).__arrow_c_stream__
            )
        },
        {"__arrow_c_stream__": staticmethod(pa.table({"a": ["x", "y"]}).__arrow_c_stream__)},
        {"__arrow_c_array__": staticmethod(pa.array([9, 9, 9]).__arrow_c_array__)},
        {"__dlpack__": staticmethod(np.full((1, 2), 9).__dlpack__)},
        {"__buffer__": lambda _, flags: memoryview(b"999")},
        {"__array_interface__": {"shape": (1,), "typestr": "|u1", "data": b"9"}},
    ],
)
def test_an_export_of_another_shape_is_not_used(mismatched_export):
    source = make_object(shape=(2,), __array__=lambda _: np.array([1, 2]), **mismatched_export)
    assert read_values(source) == read_vector(source, 2) == [1, 2]
    with pytest.raises(ValueError, match=r"has shape \(2,\) but exports another shape"):
        read_values(make_object(shape=(2,), **mismatched_export))


def test_an_array_method_of_another_shape_is_an_error():
    with pytest.raises(ValueError, match="exports another shape"):
        read_values(make_object(shape=(2,), __array__=lambda _: np.ones((2, 2))))


@pytest.mark.parametrize(
    "convert", [read_values, pack_strings, lambda source: read_values([source])]
)
@pytest.mark.parametrize(
    "make",
    [
        lambda item: collections.Counter({5: item, 9: item}),
        lambda item: collections.defaultdict(type(item), {0: item, 2: item}),
        lambda item: collections.ChainMap(collections.defaultdict(type(item), a=item)),
        lambda item: types.MappingProxyType(collections.defaultdict(type(item), a=item)),
        lambda item: wrapt.ObjectProxy(collections.Counter(a=item)),
    ],
)
def test_a_mapping_without_the_keys_is_rejected_and_unchanged(convert, make):
    source = make("a" if convert is pack_strings else 1)
    keys = list(source)
    with pytest.raises(TypeError, match=r"has no key [01].*list\(mapping.values\(\)\)"):
        convert(source)
    assert list(source) == keys


def test_a_mapping_with_the_keys_is_read_by_key():
    assert read_values(collections.Counter({1: 5, 0: 7})) == [7, 5]
    assert pack_strings({1: "b", 0: "a"}).tobytes() == pack_reference(["a", "b"])


def test_a_dispatch_subclass_is_not_read_from_its_storage():
    class Scaled(torch.Tensor):
        __torch_function__ = torch._C._disabled_torch_function_impl

        @classmethod
        def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
            scale = lambda item: item.raw * 10 if isinstance(item, Scaled) else item  # noqa: E731
            return function(*tree_map(scale, args), **(kwargs or {}))

    source = torch.Tensor._make_subclass(Scaled, raw := torch.tensor([1.0, 2.0]))
    source.raw = raw
    with pytest.raises(ValueError, match=r"__torch_dispatch__.*plain tensor"):
        read_values(source)
    assert read_values(raw.as_subclass(type("Plain", (torch.Tensor,), {}))) == [1, 2]


def test_a_corrupt_image_is_an_error():
    file = io.BytesIO()
    pixels = np.random.default_rng(0).integers(0, 255, (64, 64, 3), "u1")
    Image.fromarray(pixels).save(file, "JPEG")
    data = file.getvalue()
    for corrupt in (data[: len(data) // 2], data[:700] + b"\xff\xc4\0\1" * 50 + data[900:]):
        with pytest.raises(OSError):
            read_values(Image.open(io.BytesIO(corrupt)))


def test_an_io_error_is_not_hidden_by_another_export():
    def fail(_):
        raise OSError("the file is truncated")

    flat = staticmethod(pa.array([1, 2]).__arrow_c_array__)
    with pytest.raises(OSError, match="truncated"):
        read_values(make_object(__array_interface__=property(fail), __arrow_c_array__=flat))


@pytest.mark.parametrize("key", ["permutation", "permutations"])
def test_both_spellings_of_a_tensor_permutation(key):
    storage = pa.array([list(range(6))], pa.list_(pa.int32(), 6))
    metadata = {
        "ARROW:extension:name": "arrow.fixed_shape_tensor",
        "ARROW:extension:metadata": f'{{"shape":[2,3],"{key}":[1,0]}}',
    }
    field = pa.field("", storage.type, metadata=metadata)
    export = lambda: (field.__arrow_c_schema__(), storage.__arrow_c_array__()[1])  # noqa: E731
    assert read_values(make_exporter("__arrow_c_array__", None, export)) == [
        [[0, 3], [1, 4], [2, 5]]
    ]


def test_storage_that_differs_from_the_logical_value():
    periods = pa.array(pd.period_range("2020", periods=1, freq="D"))
    quantized = tf.cast(tf.constant([1, 2], tf.int8), tf.qint8)
    for source, message in [
        (periods[0], "date"),
        (list(periods), "date"),
        (list(pa.DictionaryArray.from_arrays([0], periods)), "date"),
        (pa.array(pd.interval_range(0, 2)), "pandas.interval"),
        (tf.RaggedTensor.from_row_lengths(quantized, [1, 1]), "no scale"),
        (tf.SparseTensor([[0], [1]], quantized, [2]), "no scale"),
    ]:
        with pytest.raises(TypeError, match=message):
            read_values(source)


def test_a_string_variable_keeps_its_trailing_nul():
    for text in (b"a\0", [b"a\0"]):
        assert pack_strings(tf.Variable(text)).tobytes() == pack_reference([b"a\0"])


def test_variables_under_a_distribution_strategy():
    summed = {
        "synchronization": tf.VariableSynchronization.ON_READ,
        "aggregation": tf.VariableAggregation.SUM,
    }
    with tf.distribute.MirroredStrategy(["CPU:0"]).scope():
        variables = [tf.Variable([1.0, 2.0]), tf.Variable([1.0, 2.0], **summed)]
        text = tf.Variable([b"a\0"])
    assert read_values(variables) == [[1, 2], [1, 2]]
    assert pack_strings(text).tobytes() == pack_reference([b"a\0"])


@pytest.mark.parametrize("kind", [fake_dlpack.Legacy, fake_dlpack.Versioned])
def test_a_bare_capsule_is_borrowed(kind):
    producer = fake_dlpack.Producer([1, 2], kind)
    capsule = producer.make_capsule({})
    assert read_vector(capsule, 2) == read_values(capsule) == read_values([capsule])[0] == [1, 2]
    source = Source(capsule)
    with pytest.raises(TypeError, match="unused DLPack capsule"):
        Source(capsule)
    del capsule
    assert (source.copy().tolist(), producer.delete_count) == ([1, 2], 0)
    del source
    assert producer.delete_count == 1


def test_a_capsule_stays_usable_until_another_consumer_takes_it():
    capsule = torch.utils.dlpack.to_dlpack(torch.arange(3))
    assert read_values(capsule) == torch.from_dlpack(capsule).tolist() == [0, 1, 2]
    with pytest.raises(TypeError, match="used_dltensor"):
        read_values(capsule)


def test_the_codes_of_dlpack_1_4():
    halves = np.array([0x3FC0, 0xC000], "u2").view("f4")  # 1.5 and -2 in bfloat16
    assert read_values(fake_dlpack.Producer(halves, code=18), "c8") == [1.5 - 2j]
    assert read_values(fake_dlpack.Producer([1], device=(20, 0))) == [1]
    for code, name in [(19, "TPU"), (21, "Ascend")]:
        with pytest.raises(ValueError, match=f"on {name} device"):
            read_values(fake_dlpack.Producer([1], device=(code, 0)))


class Buffer(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_void_p) for name in ("data", "owner")),
        *((name, ctypes.c_ssize_t) for name in ("size", "item_size")),
        *((name, ctypes.c_int) for name in ("read_only", "rank")),
        ("format", ctypes.c_char_p),
        *((name, ctypes.c_void_p) for name in ("shape", "strides", "suboffsets", "internal")),
    )


@pytest.mark.parametrize(
    ("format", "item_shape"),
    [(b"1f", ()), (b"<1f", ()), (b"6f", (6,)), (b"(2,3)f", (2, 3)), (b"(2,3)<f", (2, 3))],
)
def test_buffer_formats_with_a_count(format, item_shape):
    array = np.arange(24, dtype="f4").reshape(-1, *item_shape)[::2]
    shape, strides = np.array(array.shape), np.array(array.strides)
    buffer = Buffer(array.ctypes.data, None, array.nbytes, array[0].nbytes, 1, 1, format)
    buffer.shape, buffer.strides = shape.ctypes.data, strides.ctypes.data
    make_view = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p)(
        ("PyMemoryView_FromBuffer", ctypes.pythonapi)
    )
    assert np.array_equal(read_array(make_view(ctypes.addressof(buffer))), array)


def test_a_single_element_array_is_accepted_as_a_number():
    for items in ([1.0, torch.tensor([2.0]), 3.0], [torch.tensor([1.0]), 2.0, np.array([[3]])]):
        assert read_vector(items, 3) == [1, 2, 3]
    for ragged in ([1.0, [2.0]], [[1.0], 2.0], [1.0, torch.ones(2)]):
        with pytest.raises(ValueError, match="ragged"):
            read_vector(ragged, 2)


@pytest.fixture(scope="module")
def distributed_tensor():
    from torch.distributed import HashStore, destroy_process_group, init_process_group
    from torch.distributed.tensor import distribute_tensor, init_device_mesh
    from torch.testing._internal.distributed import fake_pg  # noqa: F401

    init_process_group("fake", store=HashStore(), rank=0, world_size=1)
    yield distribute_tensor(torch.ones(2), init_device_mesh("cpu", (1,)))
    destroy_process_group()


def test_a_rejection_names_its_cause_and_an_alternative(distributed_tensor):
    for source, message in [
        ({"a": [1.0]}, r"the dict has no key 0.*pass one of its values"),
        ((i for i in range(2)), r"'generator' object is an iterator.*pass list\("),
        (map(float, "12"), r"'map' object is an iterator.*pass list\("),
        ({1: 2}.values(), r"'dict_values'.*pass list\("),
        (distributed_tensor, r"DTensor.*distributed.*full_tensor\(\)"),
        (pl.LazyFrame({"a": [1]}), r"LazyFrame.*collect\(\)"),
        (xr.Dataset({"a": ("x", [1])}), r"Dataset.*to_dataarray\(\)"),
    ]:
        with pytest.raises(TypeError, match=message):
            read_values(source)


def test_a_shape_inferred_from_the_first_row_is_reported_as_possibly_ragged():
    for source in (collections.UserList([[1, 2, 3], [4]]), [[1, 2]] * 70_000 + [[3]]):
        with pytest.raises(ValueError, match="the rows may be ragged"):
            copy_into(source, np.empty(4))


@pytest.mark.parametrize("make", [list, pa.array, lambda rows: list(map(np.array, rows))])
def test_ragged_rows_are_reported_before_the_size(make):
    source = make([[1, 2, 3], [4]])
    for copy in (
        lambda: copy_into(source, np.empty(4)),
        lambda: copy_into(source, np.empty((2, 2))),
        lambda: read_vector(source, 4),
        lambda: read_vector(source, 2),
    ):
        with pytest.raises(ValueError, match=r"ragged rows.*at index 1"):
            copy()
