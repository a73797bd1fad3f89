"""PyTorch, TensorFlow, Keras, JAX and Pillow: each alone, and as a row of a list."""

import warnings

import jax
import jax.numpy as jnp
import keras
import numpy as np
import probe
import pytest
import tensorflow as tf
import torch
from PIL import Image
from probe_helpers import Source, read_array, read_values, read_vector
from torch._subclasses import FakeTensorMode

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")


def check_values(tensor, expected, dtype="f4"):
    assert read_values(tensor, dtype) == expected
    assert (
        read_values([expected, tensor], dtype)
        == read_values([tensor, expected], dtype)
        == [expected] * 2
    )


def check_error(tensor, error, message):
    for nested in (tensor, [tensor]):
        with pytest.raises(error, match=message):
            read_array(nested)


COMMON_DTYPES = [
    "bool",
    "uint8",
    "uint16",
    "uint32",
    "int8",
    "int16",
    "int32",
    "float16",
    "bfloat16",
    "float32",
    "complex64",
    "float8_e4m3fn",
    "float8_e5m2",
]
WIDE_DTYPES = ["int64", "uint64", "float64", "complex128"]


@pytest.mark.parametrize(
    "name", [*COMMON_DTYPES, *WIDE_DTYPES, "complex32", "float8_e4m3fnuz", "float8_e5m2fnuz"]
)
def test_torch_dtypes(name):
    tensor = torch.tensor([[0.0, 1.0], [1.0, 1.0], [0.0, 0.0]]).to(getattr(torch, name)).T
    check_values(tensor, [[0, 1, 0], [1, 1, 0]], "c8")
    source = Source(tensor)
    assert (source.route, source.dtype, source.copied) == ("dlpack_exchange", name, False)
    assert source.view()[0] == tensor.data_ptr()


class Subclass(torch.Tensor):
    pass


SPARSE = [[1.0, 0.0], [0.0, 2.0]]


@pytest.mark.parametrize(
    ("make", "expected", "copied"),
    [
        (lambda: torch.tensor([1.0, 2.0], requires_grad=True) * 2, [2, 4], False),
        (lambda: torch.nn.Parameter(torch.ones(2)), [1, 1], False),
        (lambda: torch.ones(2).as_subclass(Subclass), [1, 1], False),
        (lambda: torch.arange(9.0)[2::3].expand(2, 3), [[2, 5, 8]] * 2, False),
        (lambda: torch.tensor(2.5), 2.5, False),
        (lambda: torch.ones(2, 0, 3), [[], []], False),
        (lambda: torch.tensor([3 + 4j, 1 + 2j]).conj().imag, [-4, -2], True),
        (lambda: torch.tensor([3 + 4j]).conj(), [3 - 4j], True),
        (lambda: torch._neg_view(torch.tensor([3 + 4j]).conj()), [-3 + 4j], True),
        (lambda: torch._efficientzerotensor(3), [0, 0, 0], True),
        (lambda: torch._efficientzerotensor(3)[1:], [0, 0], True),
        (lambda: torch.tensor(SPARSE).to_sparse(), SPARSE, True),
        (lambda: torch.tensor(SPARSE, requires_grad=True).to_sparse_csr(), SPARSE, True),
        (lambda: torch.tensor(SPARSE).to_mkldnn(), SPARSE, True),
        (
            lambda: torch.quantize_per_tensor(torch.tensor([1.0, -2.5]), 0.5, 10, torch.quint8),
            [1, -2.5],
            True,
        ),
        (lambda: torch.nested.nested_tensor([torch.ones(2)] * 2), [[1, 1]] * 2, True),
        (
            lambda: torch.nested.nested_tensor([torch.ones(2)] * 2, layout=torch.jagged),
            [[1, 1]] * 2,
            True,
        ),
    ],
)
def test_torch_lazy_and_sparse_tensors_are_materialized(make, expected, copied):
    assert read_array(make(), "c8").tolist() == read_array([make()], "c8")[0].tolist() == expected
    assert Source(make()).copied == copied


def make_tensor_with_storage_size(size):
    tensor = torch.ones(1000)[4:]
    tensor.untyped_storage().resize_(size)
    return tensor


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: torch.ones(3, device="meta"), ValueError, "meta device"),
        (lambda: FakeTensorMode().from_tensor(torch.ones(3)), ValueError, "no memory"),
        (lambda: FakeTensorMode().from_tensor(torch.ones(3)[1:]), ValueError, "no memory"),
        (
            lambda: torch.masked.masked_tensor(torch.ones(2), torch.tensor([True, False])),
            ValueError,
            "no memory",
        ),
        (lambda: make_tensor_with_storage_size(0), ValueError, "no memory"),
        (lambda: make_tensor_with_storage_size(3999), ValueError, "no memory"),
        (lambda: torch.nested.nested_tensor([torch.ones(1), torch.ones(2)]), ValueError, "ragged"),
        (lambda: torch.zeros(2, dtype=torch.uint8).view(torch.uint4), TypeError, "torch.uint4"),
        (
            lambda: torch.zeros(2, dtype=torch.uint8).view(torch.float4_e2m1fn_x2),
            TypeError,
            "2 lanes",
        ),
    ],
)
def test_torch_errors(make, error, message):
    tensor = make()
    check_error(tensor, error, message)
    with pytest.raises(error, match=message):
        read_vector(tensor, 2)


@pytest.mark.parametrize("transform", [torch.func.functionalize, torch.vmap, torch.func.grad])
def test_torch_inside_a_transform(transform):
    def function(tensor):
        check_error(tensor[1:], ValueError, "no memory")
        return tensor.sum()

    transform(function)(torch.ones(3, 3))


def test_a_torch_source_survives_changes_to_the_tensor():
    tensor = torch.arange(6.0).reshape(2, 3)
    source = Source(tensor)
    tensor.t_()
    tensor.resize_(1 << 20)  # moves the storage
    assert source.copy().tolist() == [[0, 1, 2], [3, 4, 5]]
    storage = tensor.untyped_storage()
    tensor.data = torch.zeros(1)
    assert source.copy().tolist() == [[0, 1, 2], [3, 4, 5]]
    storage.resize_(0)
    with pytest.raises(ValueError, match="no memory"):
        source.copy()


def test_a_torch_source_follows_a_slice_into_moved_storage():
    tensor = torch.arange(12.0).reshape(3, 4)
    source = Source(tensor[1:, 1::2])
    before = source.view()[0]
    tensor.share_memory_()
    assert source.view()[0] == tensor[1, 1].data_ptr() != before
    del tensor
    assert source.copy().tolist() == [[5, 7], [9, 11]]


def test_torch_from_before_the_exchange_api():
    old = type("Old", (torch.Tensor,), {"__dlpack_c_exchange_api__": None})
    tensor = torch.arange(4.0, requires_grad=True)[1:].as_subclass(old)
    source = Source(tensor)
    tensor.data = torch.zeros(3)
    assert (source.route, source.copy().tolist()) == ("dlpack", [1, 2, 3])
    assert read_values(torch.tensor([1j]).conj().as_subclass(old), "c8") == [-1j]


def test_only_plain_torch_tensors_are_writable():
    out = torch.zeros(3, 2).T
    probe.fill_matrix(out)
    assert out.tolist() == [[0, 1, 2], [10, 11, 12]]
    for other in (
        torch.zeros(2, 2, requires_grad=True),
        torch.zeros(2, 2).to_sparse(),
        torch._neg_view(out),
        tf.zeros((2, 2)),
        jnp.zeros((2, 2)),
    ):
        with pytest.raises(ValueError, match="read-only"):
            probe.fill_matrix(other)


@pytest.mark.parametrize("name", [*COMMON_DTYPES, *WIDE_DTYPES, "int4", "uint4"])
def test_tensorflow_dtypes(name):
    tensor = tf.constant(np.array([[0, 1, 1]]).astype(name))
    check_values(tensor, [[0, 1, 1]], "c8")
    check_values(
        tensor[0, 1] if "4" not in name else tf.constant(np.array(1).astype(name)), 1, "c8"
    )
    assert (Source(tensor).dtype, Source(tensor).copied) == (name, False)


@pytest.mark.parametrize(
    "make",
    [
        tf.Variable,
        keras.Variable,
        lambda rows: tf.Variable(rows, dtype=tf.bfloat16),
        tf.ragged.constant,
        lambda rows: tf.SparseTensor([[1, 1], [0, 0]], [2.0, 1.0], [2, 2]),
        lambda rows: tf.IndexedSlices(
            tf.constant(rows[::-1]), tf.constant([1, 0]), tf.constant([2, 2])
        ),
    ],
)
def test_tensorflow_containers(make):
    check_values(make(SPARSE), SPARSE)


def test_a_variables_source_keeps_its_values():
    variable = tf.Variable([1.0, 2.0])
    source = Source(variable)
    variable.assign_add([1.0, 1.0])
    assert (source.copied, source.copy().tolist()) == (False, [1, 2])


def test_tensorflow_errors():
    check_error(tf.constant(["1", "2"]), TypeError, "string")
    check_error(tf.Variable(1.0).handle, TypeError, "resource")
    check_error(tf.quantization.quantize([1.0], 0, 2, tf.quint8).output, TypeError, "dequantize")
    check_error(tf.ragged.constant([[1.0], [2.0, 3.0]]), ValueError, "ragged")
    check_error(keras.Input((2,)), TypeError, "symbolic")
    variable = tf.Variable([1.0])

    @tf.function(autograph=False)
    def check_traced(tensor):
        check_error(tensor, TypeError, "symbolic")
        check_error(variable, TypeError, "symbolic")
        return tensor

    check_traced(tf.ones(2))


def test_a_tensorflow_device_tensor_is_copied_and_not_viewed():
    members = {
        "__module__": "tensorflow",
        "backing_device": "/job:a/device:GPU:1",
        "_datatype_enum": lambda self: 4,
    }
    source = Source(type("EagerTensor", (bytearray,), members)(b"\1\2"))
    assert (source.copied, source.copy().tolist()) == (True, [1, 2])
    with pytest.raises(ValueError, match="CUDA device 1"):
        source.view()


@pytest.mark.parametrize(
    "name", [*COMMON_DTYPES, "int4", "uint4", "float4_e2m1fn", "float8_e4m3b11fnuz", "float8_e3m4"]
)
def test_jax_dtypes(name):
    tensor = jnp.array([[0, 1, 1]], name)
    check_values(tensor, [[0, 1, 1]], "c8")
    assert Source(tensor).dtype == name


def test_jax_errors():
    deleted = jnp.ones(2) + 1
    deleted.delete()
    check_error(deleted, Exception, "deleted")
    check_error(jax.random.key(0), TypeError, "PRNG")
    jax.jit(lambda tracer: check_error(tracer, TypeError, "tracer"))(jnp.ones(2))
    jax.grad(lambda tracer: check_error(tracer, TypeError, "tracer") or 0.0)(1.0)


def test_a_jax_source_outlives_deletion():
    tensor = jnp.arange(3.0) + 1
    source = Source(tensor)
    tensor.delete()
    assert source.copy().tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("mode", "color", "pixel"),
    [
        ("RGB", (1, 2, 3), [1, 2, 3]),
        ("LA", (1, 2), [1, 2]),
        ("1", 1, 1),
        ("I;16", 40000, 40000),
        ("I;16B", 40000, 40000),
        ("F", 1.5, 1.5),
    ],
)
def test_pillow(mode, color, pixel):
    image = Image.new(mode, (2, 1), color)
    check_values(image, [[pixel, pixel]])
    assert (Source(image).route, Source(image).copied) == ("array_interface", True)


def test_a_batch_from_every_framework():
    rows = [
        np.ones(2, "f4"),
        tf.constant([2.0, 3.0]),
        [4, 5],
        torch.tensor([6, 7]),
        jnp.array([8, 9], jnp.bfloat16),
    ]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert read_values(rows) == [[1, 1], [2, 3], [4, 5], [6, 7], [8, 9]]
        assert read_vector([tf.constant(1.0), torch.tensor(2), jnp.float32(3)], 3) == [1, 2, 3]
