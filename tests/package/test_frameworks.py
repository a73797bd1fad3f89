"""copy_into with other libraries' tensors, as the source and as `out`."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import tensorflow as tf
import torch
from tensorspan import asarray, copy_into


@pytest.mark.parametrize("rows", [3, 50_000], ids=["small", "large"])
@pytest.mark.parametrize(
    "make_source",
    [
        torch.tensor,
        lambda values: torch.tensor(values).to_sparse(),
        tf.Variable,
        lambda values: pd.DataFrame(values).astype({0: "i8"}),
        lambda values: pa.chunked_array([values[:1].tolist(), values[1:].tolist()]),
    ],
)
def test_sources_into_a_torch_tensor(make_source, rows):
    values = np.arange(rows * 2.0).reshape(rows, 2)
    out = torch.zeros(rows, 2)
    copy_into(make_source(values), out)
    assert np.array_equal(out.numpy(), values)


@pytest.mark.parametrize(
    "make",
    [
        lambda: tf.zeros(2),
        lambda: tf.Variable([0.0, 0.0]),
        lambda: pa.array([0.0, 0.0]),
        lambda: pd.Series([0.0, 0.0]),
        lambda: torch.zeros(2).to_sparse(),
        lambda: torch.zeros(2, dtype=torch.complex64).conj(),
        lambda: torch.zeros(2, device="meta"),
    ],
)
def test_immutable_or_temporary_memory_is_rejected_as_out(make):
    with pytest.raises((TypeError, ValueError), match=r"read-only|out must be|meta"):
        copy_into([1, 2], make())


def test_ragged_tensors_are_padded():
    rows = [[1, 2], [], [3, 4, 5]]
    nested = torch.nested.nested_tensor(list(map(torch.Tensor, rows)), layout=torch.jagged)
    for source in (tf.ragged.constant(rows), nested):
        assert asarray(source, pad=0, indices=[0, 2]).tolist() == [[1, 2, 0], [3, 4, 5]]


def test_a_quantized_tensorflow_tensor_needs_a_scale():
    codes = tf.bitcast(tf.constant([4, -2], tf.int8), tf.qint8)
    assert asarray(codes, scale=0.5).tolist() == [2, -1]
    with pytest.raises(TypeError, match="has no scale"):
        asarray(codes)
