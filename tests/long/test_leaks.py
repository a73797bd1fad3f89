"""Checks for leaks over a million calls through each route and each error path."""

import gc
import importlib
import sys
from pathlib import Path

import numpy as np
import probe
import pyarrow as pa
import pytest
from routes import BAD_SIZE, BAD_VALUE, PROTOCOLS, make_floats, make_numeric_case


def get_resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096


def check_no_growth(case, call_count):
    """malloc allocates at least 32 bytes, so any leak in 100,000 calls exceeds 1 MB."""
    case.repeat(call_count // 50)
    gc.collect()
    before = case.get_reference_counts(), pa.total_allocated_bytes(), probe.count_containers()
    blocks, resident = sys.getallocatedblocks(), get_resident_bytes()
    case.repeat(call_count)
    gc.collect()
    assert (
        case.get_reference_counts(),
        pa.total_allocated_bytes(),
        probe.count_containers(),
    ) == before
    assert sys.getallocatedblocks() - blocks < 1000
    assert get_resident_bytes() - resident < 1_000_000


@pytest.mark.parametrize("name", PROTOCOLS)
def test_protocols(name):
    check_no_growth(PROTOCOLS[name](), 1_000_000)


PRODUCERS = {
    "torch": ("torch", lambda torch: torch.tensor(make_floats())),
    "torch-gradient": ("torch", lambda torch: torch.tensor(make_floats(), requires_grad=True)),
    "tensorflow": ("tensorflow", lambda tf: tf.constant(make_floats())),
    "jax": ("jax.numpy", lambda jnp: jnp.array(make_floats(), np.float32)),
    "pandas": ("pandas", lambda pd: pd.Series(make_floats(), dtype="Float64")),
    "pandas-frame": ("pandas", lambda pd: pd.DataFrame({"a": [1.5], "b": [2], "c": [True]})),
    "pandas-categorical": ("pandas", lambda pd: pd.Categorical(make_floats())),
    "scipy": ("scipy.sparse", lambda sparse: sparse.csr_array([make_floats()])),
    "torch-sparse": ("torch", lambda torch: torch.tensor(make_floats()).to_sparse()),
    "polars": ("polars", lambda pl: pl.Series(make_floats())),
}


@pytest.mark.parametrize("outcome", [{}, BAD_VALUE, BAD_SIZE], ids=["success", "value", "size"])
@pytest.mark.parametrize("name", PRODUCERS)
def test_frameworks(name, outcome):
    """The frameworks are slower, so they run a tenth of the calls."""
    module, make = PRODUCERS[name]
    check_no_growth(make_numeric_case(make(importlib.import_module(module)), **outcome), 100_000)
