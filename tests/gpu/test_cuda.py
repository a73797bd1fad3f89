"""Tensors on a real CUDA device, from PyTorch, JAX and CuPy."""

import gc

import cupy
import jax
import jax.numpy as jnp
import numpy as np
import probe
import pytest
import torch
from probe_helpers import Source, read_array, read_values, read_vector

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

GPU = jax.devices("gpu")[0]
TO_GPU = {
    "torch": lambda array: torch.from_numpy(array).cuda(),
    "jax": lambda array: jax.device_put(array, GPU),
    "cupy": cupy.asarray,
}
each_framework = pytest.mark.parametrize("to_gpu", TO_GPU.values(), ids=TO_GPU)
MATRIX = np.arange(24, dtype="f4").reshape(4, 6)


@each_framework
@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "i2", "i4", "f2", "f4", "c8"])
@pytest.mark.parametrize(
    "select",
    [lambda x: x, lambda x: x.T, lambda x: x[1:, 1::2], lambda x: x[2, 3], lambda x: x[:0]],
    ids=["whole", "transposed", "stepped", "scalar", "empty"],
)
def test_values_are_copied_to_the_host(to_gpu, dtype, select):
    array = MATRIX.astype(dtype)
    source = Source(select(to_gpu(array)))
    assert (source.shape, source.dtype) == (select(array).shape, array.dtype.name)
    assert source.copy("c16").tolist() == select(array).tolist()


@each_framework
def test_a_view_is_rejected_with_the_device_named(to_gpu):
    tensor = to_gpu(MATRIX)
    assert Source(tensor).copied
    for get_view in (lambda: Source(tensor).view(), lambda: probe.fill_matrix(tensor)):
        with pytest.raises(ValueError, match="on CUDA device 0"):
            get_view()


@each_framework
def test_vectors_and_their_errors(to_gpu):
    assert read_vector(to_gpu(MATRIX[1]), 6) == MATRIX[1].tolist()
    with pytest.raises(ValueError, match="expected 5 values"):
        read_vector(to_gpu(MATRIX[1]), 5)
    with pytest.raises(OverflowError, match=r"300 at .*3.* out of range for uint8"):
        read_vector(to_gpu(MATRIX[0] * 100), 6, "u1")


def test_a_batch_may_mix_frameworks_and_devices():
    rows = [to_gpu(row) for to_gpu, row in zip([*TO_GPU.values(), np.copy], MATRIX, strict=True)]
    assert read_values(rows) == MATRIX.tolist()


@each_framework
def test_a_source_keeps_its_tensor_alive(to_gpu):
    source = Source(to_gpu(MATRIX))
    gc.collect()
    to_gpu(-MATRIX)  # would reuse the memory
    assert source.copy().tolist() == MATRIX.tolist()


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_narrow_floats(name):
    numbers = [0.5, -2.0, 3.0]
    for tensor in (
        torch.tensor(numbers, device="cuda").to(getattr(torch, name)),
        jnp.array(numbers, name, device=GPU),
    ):
        assert read_vector(tensor, 3) == numbers
        with pytest.raises(ValueError, match="on CUDA device 0"):
            Source(tensor).view()


def test_jax_types_narrower_than_a_byte():
    tensor = jnp.array([1, -2, 7], "int4", device=GPU)
    assert read_vector(tensor, 3) == [1, -2, 7]
    with pytest.raises(ValueError, match="on CUDA device 0"):
        Source(tensor).view()


def test_cupy_reversed_and_broadcast():
    tensor = cupy.asarray(MATRIX)
    assert read_values(tensor[::-1, ::-2]) == MATRIX[::-1, ::-2].tolist()
    assert read_values(cupy.broadcast_to(tensor[1], (3, 6))) == [MATRIX[1].tolist()] * 3


def make_cuda_tensor(numbers, **options):
    return torch.tensor(numbers, device="cuda", **options)


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: make_cuda_tensor([1.0, 2.0], requires_grad=True) * 2, [2, 4]),
        (lambda: torch.nn.Parameter(make_cuda_tensor([1.0, 2.0])), [1, 2]),
        (lambda: make_cuda_tensor([1.0, 2.0]).expand(2, 2), [[1, 2]] * 2),
        (lambda: make_cuda_tensor([3 + 4j]).conj(), [3 - 4j]),
        (lambda: make_cuda_tensor([3 + 4j, 1 + 2j]).conj().imag, [-4, -2]),
        (lambda: make_cuda_tensor([[1.0, 0.0], [0.0, 2.0]]).to_sparse(), [[1, 0], [0, 2]]),
        (
            lambda: torch.quantize_per_tensor(make_cuda_tensor([1.0, -2.5]), 0.5, 10, torch.quint8),
            [1, -2.5],
        ),
        (lambda: torch._efficientzerotensor(3, device="cuda")[1:], [0, 0]),
        (
            lambda: torch.nested.nested_tensor([make_cuda_tensor([1.0])] * 2, layout=torch.jagged),
            [[1]] * 2,
        ),
    ],
)
def test_torch_lazy_and_sparse_tensors_are_materialized(make, expected):
    assert read_values(make(), "c8") == read_values([make()], "c8")[0] == expected


def test_pinned_memory_is_host_memory():
    tensor = torch.from_numpy(MATRIX).pin_memory()
    assert Source(tensor).view()[0] == tensor.data_ptr()
    pinned = jax.sharding.SingleDeviceSharding(GPU, memory_kind="pinned_host")
    assert read_values(tensor) == read_values(jax.device_put(MATRIX, pinned)) == MATRIX.tolist()


@pytest.mark.parametrize(
    ("library", "stream"),
    [
        ("torch", lambda: torch.cuda.stream(None)),
        ("torch", lambda: torch.cuda.stream(torch.cuda.Stream())),
        ("cupy", lambda: cupy.cuda.Stream.null),
        ("cupy", lambda: cupy.cuda.Stream(non_blocking=True)),
        ("jax", lambda: jax.default_device(GPU)),
    ],
)
def test_queued_work_is_synchronized(library, stream):
    with stream():
        step = TO_GPU[library](np.roll(np.eye(4096, dtype="f4"), 1, 1))
        for multiplication_count in (40, 41):  # the second time, nothing is compiled or allocated
            product = step
            for _ in range(multiplication_count):
                product = product @ step
            assert np.array_equal(
                read_array(product), np.roll(np.eye(4096, dtype="f4"), multiplication_count + 1, 1)
            )


def test_a_deleted_jax_array_is_rejected():
    tensor = jnp.ones(3, device=GPU)
    tensor.delete()
    with pytest.raises(BufferError, match="deleted"):
        read_array(tensor)


@pytest.mark.parametrize("size", [0, 16])
@pytest.mark.parametrize("step", [1, 3])
def test_freed_storage_is_never_read(size, step):
    tensor = torch.ones(1000, device="cuda")[4::step]
    source = Source(tensor)
    tensor.untyped_storage().resize_(size)
    for call in (lambda: read_array(tensor), source.copy):
        with pytest.raises(ValueError, match="no memory"):
            call()
    assert read_values(make_cuda_tensor([1.0])) == [
        1
    ]  # an illegal read would have ended the CUDA context
