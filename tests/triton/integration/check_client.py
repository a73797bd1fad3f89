"""install() in a client, against a stock server."""

import subprocess
import sys

import cases
import numpy as np
import pytest
import tensorspan.triton
import tritonclient.grpc
import tritonclient.http
import tritonclient.utils
from check_server import infer, make_repository
from server import serve
from tritonclient.utils import InferenceServerException, deserialize_bytes_tensor
from tritonclient.utils import serialize_byte_tensor as stock_serialize

tensorspan.triton.install()

ARRAYS = {
    **cases.ACCEPTED,
    "nothing masked": np.ma.array(cases.GRID, mask=False),
    "scalar": np.array(b"ab"),
    "scalar object": np.array(None),
}


@pytest.mark.parametrize("case", ARRAYS)
def test_the_functions_agree_with_the_clients_own(case):
    actual = tritonclient.utils.serialize_byte_tensor(ARRAYS[case])
    expected = stock_serialize(ARRAYS[case])
    assert (actual.shape, actual.dtype, actual.tolist()) == (
        expected.shape,
        expected.dtype,
        expected.tolist(),
    )
    data = expected.item() if expected.size else b""
    assert not actual.size or type(actual.item()) is bytes
    actual, expected = (
        tritonclient.utils.deserialize_bytes_tensor(data),
        deserialize_bytes_tensor(data),
    )
    assert (actual.shape, actual.dtype, actual.tolist()) == (
        expected.shape,
        expected.dtype,
        expected.tolist(),
    )


@pytest.mark.parametrize("case", cases.MASKED)
def test_masked_strings_are_not_serialized(case):
    with pytest.raises(ValueError, match=r"index \(1, 0\) is missing \(masked\)"):
        tritonclient.utils.serialize_byte_tensor(cases.MASKED[case])


def test_numbers_raise_the_clients_own_error():
    with pytest.raises(InferenceServerException, match="invalid datatype"):
        tritonclient.utils.serialize_byte_tensor(np.arange(3))


def test_a_round_trip_through_each_protocol(tmp_path):
    data = cases.ACCEPTED["S large"].astype(object)
    with serve(make_repository(tmp_path, ["never"]), {}) as addresses:
        for protocol in (tritonclient.http, tritonclient.grpc):
            assert protocol._infer_input.serialize_byte_tensor.__module__ == "tensorspan.triton"
            assert protocol._infer_result.deserialize_bytes_tensor.__module__ == "tensorspan.triton"
            output = infer(addresses, "never", "echo", data, protocol).as_numpy("out")
            assert np.array_equal(output, data)


def run_python(*lines):
    command = [sys.executable, "-I", "-c", "\n".join(["import sys, tensorspan.triton", *lines])]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_protocol_may_be_imported_after_install():
    process = run_python(
        "tensorspan.triton.install()",
        "from tritonclient.http import _infer_input",
        "print(_infer_input.serialize_byte_tensor.__module__)",
    )
    assert process.stdout == "tensorspan.triton\n"


def test_install_fails_without_its_hook_or_without_triton():
    process = run_python(
        "from tritonclient.http import _infer_result",
        "del _infer_result.deserialize_bytes_tensor",
        "tensorspan.triton.install()",
    )
    assert "_infer_result.deserialize_bytes_tensor is missing" in process.stderr
    process = run_python("sys.modules['tritonclient'] = None", "tensorspan.triton.install()")
    assert "found neither" in process.stderr
