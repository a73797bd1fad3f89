"""Each write to a PyTorch tensor increments its autograd version, and no read does."""

import contextlib
import weakref

import casters_nanobind
import numpy as np
import probe
import pytest
import torch
from probe_helpers import Source, read_values, read_vector
from tensorspan import asarray, copy_into


def fail_without_preserving(tensor):
    with contextlib.suppress(OverflowError):
        copy_into([7, 1e300], tensor, preserve_on_error=False)


def fail_and_preserve(tensor):
    with contextlib.suppress(OverflowError):
        copy_into([7, 1e300], tensor)


def save_for_backward():
    weights, saved = torch.ones(2, requires_grad=True), torch.tensor([1.0, 2.0])
    return weights, saved, (weights * saved).sum()


@pytest.mark.parametrize(
    "write",
    [
        lambda tensor: copy_into([7, 8], tensor),
        lambda tensor: copy_into([7], tensor[1:]),
        lambda tensor: copy_into([7, 8], weakref.proxy(tensor)),
        lambda tensor: probe.copy_vector([7, 8], tensor),
        lambda tensor: probe.fill_matrix(tensor[None]),
        probe.fill_untyped,
        casters_nanobind.fill,
        fail_without_preserving,
    ],
)
def test_a_write_fails_the_backward_pass(write):
    _, saved, loss = save_for_backward()
    write(saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize(
    "read",
    [
        read_values,
        lambda tensor: read_vector(tensor, 2),
        lambda tensor: Source(tensor).view(),
        probe.borrow_or_copy,
        lambda tensor: copy_into(tensor, np.empty(2)),
        fail_and_preserve,
    ],
)
def test_a_read_does_not_fail_the_backward_pass(read):
    weights, saved, loss = save_for_backward()
    read(saved)
    loss.backward()
    assert weights.grad.tolist() == [1, 2]


def test_an_inference_tensor_can_be_written():
    with torch.inference_mode():
        out = torch.zeros(2)
        copy_into([1, 2], out)
    assert out.tolist() == [1, 2]


def test_asarray_is_not_a_write():
    inputs, weights = torch.ones(2), torch.ones(2, requires_grad=True)
    loss = (inputs * weights).sum()
    assert asarray(inputs).flags.writeable
    assert not asarray(weights).flags.writeable
    loss.backward()
    assert weights.grad.tolist() == [1, 1]
