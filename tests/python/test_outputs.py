"""py::to_python: a C++ container as a tensor that each framework accepts."""

import gc

import jax.numpy as jnp
import numpy as np
import probe
import pytest
import tensorflow as tf
import torch
from probe_helpers import read_values

EXPECTED = [[0, 1, 2], [3, 4, 5]]
CONSUMERS = {
    "numpy": np.asarray,
    "torch": torch.from_dlpack,
    "jax": jnp.from_dlpack,
    "jax.asarray": jnp.asarray,
    "tensorflow": lambda tensor: tf.experimental.dlpack.from_dlpack(tensor.__dlpack__()),
    "tensorflow.convert": tf.convert_to_tensor,
}


def make_tensor(dtype="float32", shift=0, shape=(2, 3)):
    return probe.to_python(np.arange(np.prod(shape)).astype(dtype), shape, shift)


@pytest.mark.parametrize("shift", [0, 1], ids=["aligned", "unaligned"])
@pytest.mark.parametrize("dtype", ["float32", "int64", "bfloat16"])
@pytest.mark.parametrize("consumer", CONSUMERS)
def test_each_framework_can_run_an_op(consumer, dtype, shift):
    imported = CONSUMERS[consumer](make_tensor(dtype, shift)[0])
    assert read_values(imported * imported) == np.square(EXPECTED).tolist()


@pytest.mark.parametrize("shift", [0, 1])
def test_no_copy_is_made_unless_alignment_requires_it(shift):
    tensor, address = make_tensor(shift=shift)
    assert tensor.shape == (2, 3)
    assert np.asarray(tensor).ctypes.data == np.from_dlpack(tensor).ctypes.data == address
    assert torch.from_dlpack(tensor).data_ptr() == address
    assert np.from_dlpack(tensor, copy=True).ctypes.data != address
    legacy = torch.from_dlpack(tensor.__dlpack__()).data_ptr()
    assert legacy % 64 == 0
    assert (legacy == address) == (shift == 0)


@pytest.mark.parametrize(
    "consume",
    [np.asarray, np.from_dlpack, torch.from_dlpack, memoryview, lambda tensor: tensor.__dlpack__()],
)
def test_the_container_lives_as_long_as_its_last_user(consume):
    gc.collect()
    before = probe.count_containers()
    imported = consume(make_tensor()[0])
    assert probe.count_containers() == before + 1
    del imported
    assert probe.count_containers() == before


def test_empty_and_scalar_shapes():
    for shape in [(0, 3), ()]:
        tensor, _ = make_tensor(shape=shape)
        assert np.asarray(tensor).shape == torch.from_dlpack(tensor).shape == shape


def test_errors():
    before = probe.count_containers()
    with pytest.raises(ValueError, match=r"shape \(2, 2\) does not fit 6 values"):
        probe.to_python(np.ones(6), (2, 2), 0)
    assert probe.count_containers() == before
    tensor, _ = make_tensor(shift=1)
    with pytest.raises(BufferError, match="host memory"):
        tensor.__dlpack__(dl_device=(2, 0))
    with pytest.raises(BufferError, match="needs a copy"):
        tensor.__dlpack__(copy=False)
    with pytest.raises(TypeError, match="only made from"):
        type(tensor)()
