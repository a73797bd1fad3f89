"""Compares stock Annoy with Annoy built against the vendored header."""

import array
import collections
import difflib
from decimal import Decimal
from fractions import Fraction

import builds
import change
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import tensorflow as tf
import torch
from environment import ROOT

METRICS = ["angular", "euclidean", "manhattan", "hamming", "dot"]
WIDTH = 64
CONVERTERS = [
    np.ndarray.tolist,
    tuple,
    collections.deque,
    lambda v: dict(enumerate(v)),
    lambda v: array.array("d", v),
    lambda v: [Decimal(f"{x:.3f}") for x in v],
    lambda v: [Fraction(x) for x in v],
    lambda v: list(torch.tensor(v)),
    lambda v: v,
    lambda v: v.astype("f2"),
    lambda v: v.astype(">f4"),
    lambda v: v.astype("g"),
    lambda v: v.astype(object),
    lambda v: v > 0.5,
    lambda v: (v * 9).astype("i8"),
    lambda v: v[::-1],
    lambda v: v.astype(ml_dtypes.bfloat16),
    tf.constant,
    lambda v: tf.cast(v, tf.bfloat16),
    jnp.array,
    pd.Series,
    pl.Series,
    torch.tensor,
    lambda v: torch.tensor(v, requires_grad=True),
    lambda v: torch.tensor(v).to_sparse(),
    lambda v: torch.tensor(v)[:, None],
    lambda v: torch.tensor(v * 1j).conj().imag,
    lambda v: torch.tensor(v).to(torch.float8_e4m3fn),
    lambda v: pa.chunked_array(np.split((v * 9).astype("i8"), 2)),
]

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")


@pytest.fixture(scope="module")
def annoy_classes():
    return builds.build_stock_and_patched()


@pytest.mark.parametrize("metric", METRICS)
def test_indexes_and_query_results_are_identical(annoy_classes, metric, tmp_path):
    random = np.random.default_rng(1)
    vectors = [convert(random.random(WIDTH)) for convert in CONVERTERS] + random.random(
        (300, WIDTH)
    ).tolist()
    queries = [convert(random.random(WIDTH)) for convert in CONVERTERS]
    outcomes = []
    for build_index, annoy in enumerate(annoy_classes):
        index = annoy(WIDTH, metric)
        index.set_seed(7)
        for item, vector in enumerate(vectors):
            index.add_item(item, vector)
        index.build(5, n_jobs=1)
        index.save(str(tmp_path / f"{build_index}.ann"))
        query_results = [
            index.get_nns_by_vector(query, 10, include_distances=True) for query in queries
        ]
        saved = np.fromfile(tmp_path / f"{build_index}.ann", "u1")
        if metric == "hamming":  # Annoy saves each node's padding uninitialised
            saved.reshape(-1, 24)[:, 12:16] = 0
        outcomes.append((saved.tobytes(), query_results))
    assert outcomes[0] == outcomes[1]


def add_item_or_get_error(annoy, vector):
    """Returns the stored vector, or the exception. A query must raise the same type."""
    index = annoy(3, "euclidean")
    try:
        index.add_item(0, vector)
    except Exception as error:
        with pytest.raises(type(error)):
            index.get_nns_by_vector(vector, 1)
        return error
    return index.get_item_vector(0)


def test_an_array_of_one_element_is_a_number(annoy_classes):
    vector = [1.0, torch.tensor([2.0]), 3.0]
    assert [add_item_or_get_error(annoy, vector) for annoy in annoy_classes] == [[1, 2, 3]] * 2


class NoLength:
    def __getitem__(self, index):
        return 1.0


class NoItems:
    def __len__(self):
        return 3


class RaisingSequence(NoItems):
    def __getitem__(self, index):
        raise IndexError("original message")


@pytest.mark.parametrize(
    "vector",
    [NoLength(), NoItems(), RaisingSequence(), ["1", "2", "3"], None, 1.5, {1, 2, 3}, iter([1])],
)
def test_exceptions_propagate_unchanged(annoy_classes, vector):
    old, new = (add_item_or_get_error(annoy, vector) for annoy in annoy_classes)
    assert isinstance(old, Exception)
    assert (type(new), str(new)) == (type(old), str(old))


@pytest.mark.parametrize(
    ("vector", "error"),
    [
        ([], IndexError),
        ([1, 2], IndexError),
        (["a"], IndexError),
        (np.ones(4), IndexError),
        (tf.ones(2), IndexError),
        (np.ones((2, 3)), IndexError),
        ("abc", TypeError),
        ([1j, 0, 0], TypeError),
        ([10**400, 0, 0], OverflowError),
    ],
)
def test_exception_types_are_unchanged(annoy_classes, vector, error):
    assert [type(add_item_or_get_error(annoy, vector)) for annoy in annoy_classes] == [error, error]


@pytest.mark.parametrize(
    ("vector", "old", "new"),
    [
        ([1e300, 0, 0], [np.inf, 0, 0], OverflowError),
        ([None, 0, 0], TypeError, ValueError),
        (pd.Series([None, 0, 0], dtype="Int64"), TypeError, ValueError),
        (np.ma.array([9.0, 0, 0], mask=[1, 0, 0]), [np.nan, 0, 0], ValueError),
        (pd.Series([10, 20, 30], index=[2, 0, 1]), [20, 30, 10], [10, 20, 30]),
        (pd.Series([10, 20, 30], index=list("abc")), KeyError, [10, 20, 30]),
        ([2**60 + 2**36 + 1, 0, 0], [2**60, 0, 0], [2**60 + 2**37, 0, 0]),
        (np.array([1 + 2j, 0, 0]), [1, 0, 0], TypeError),
        (np.array([1, 0, 0], "m8[ns]"), [1, 0, 0], TypeError),
        (tf.constant(["1", "0", "0"]), [1, 0, 0], TypeError),
        (np.ones((1, 3)), IndexError, [1, 1, 1]),
        (np.ones((3, 1)), TypeError, [1, 1, 1]),
        (tf.Variable([1.0, 1, 1]), TypeError, [1, 1, 1]),
        (collections.Counter("abc"), [0, 0, 0], TypeError),
        (np.ones((3, 3)), TypeError, IndexError),
        ([1, [2, 3], 4], TypeError, IndexError),
        (np.float32(1), TypeError, IndexError),
    ],
)
def test_each_listed_difference(annoy_classes, vector, old, new):
    for annoy, expected in zip(annoy_classes, (old, new)):
        if isinstance(expected, list):
            np.testing.assert_array_equal(add_item_or_get_error(annoy, vector), expected)
        else:
            assert type(add_item_or_get_error(annoy, vector)) is expected


def test_the_readme_shows_the_whole_change(annoy_classes):
    readme = (ROOT / "examples/annoy/README.md").read_text()
    added = change.CONVERSION.splitlines()
    for name in sorted({edit[0] for edit in change.EDITS}):
        old, new = (
            (builds.BUILD_DIRECTORY / build_name / "annoy-1.17.3" / name).read_text().splitlines()
            for build_name in ("stock", "patched")
        )
        added += [line[2:] for line in difflib.ndiff(old, new) if line.startswith("+ ")]
    assert f"{len(added)} lines" in readme
    assert change.CONVERSION in readme
