"""install() in a real server, queried by an unchanged tritonclient."""

import shutil
from pathlib import Path

import cases
import numpy as np
import pytest
import tritonclient.grpc
import tritonclient.http
from server import serve
from tritonclient.utils import InferenceServerException

PATCHED_MODELS = ["at_import", "in_initialize"]
CONFIG = """
backend: "python"
input { name: "case" data_type: TYPE_STRING dims: [1] }
input { name: "data" data_type: TYPE_STRING dims: [-1, -1] optional: true }
output { name: "out" data_type: TYPE_STRING dims: [-1, -1] }
instance_group { kind: KIND_CPU }
"""


def make_repository(directory, names):
    for name in names:
        (directory / name / "1").mkdir(parents=True)
        (directory / name / "config.pbtxt").write_text(CONFIG)
        for file in ("model.py", "cases.py"):
            shutil.copy(Path(__file__).with_name(file), directory / name / "1")
    return directory


@pytest.fixture(scope="module")
def addresses(tmp_path_factory):
    with serve(
        make_repository(tmp_path_factory.mktemp("models"), [*PATCHED_MODELS, "never"]), {}
    ) as server_addresses:
        yield server_addresses


def infer(addresses, model, case, data=None, protocol=tritonclient.grpc):
    arrays = {"case": np.array([case], object), "data": data}
    inputs = [
        protocol.InferInput(name, array.shape, "BYTES").set_data_from_numpy(array)
        for name, array in arrays.items()
        if array is not None
    ]
    address = addresses.grpc if protocol is tritonclient.grpc else addresses.http
    with protocol.InferenceServerClient(address) as client:
        return client.infer(model, inputs)


@pytest.mark.parametrize("model", PATCHED_MODELS)
@pytest.mark.parametrize("case", cases.ACCEPTED)
def test_the_bytes_equal_tritons_own(addresses, model, case):
    actual, expected = (infer(addresses, name, case).get_response() for name in (model, "never"))
    assert actual.raw_output_contents == expected.raw_output_contents
    assert tuple(actual.outputs[0].shape) == cases.ACCEPTED[case].shape


@pytest.mark.parametrize("model", PATCHED_MODELS)
@pytest.mark.parametrize("case", cases.NEWLY_SUPPORTED)
def test_text_arrays_and_bytes_subclasses(addresses, model, case):
    array, expected = cases.NEWLY_SUPPORTED[case]
    actual = infer(addresses, model, case, protocol=tritonclient.http).as_numpy("out")
    assert (actual.shape, actual.tolist()) == (array.shape, expected)


def test_stock_triton_rejects_text_arrays_and_sends_a_repr(addresses):
    with pytest.raises(InferenceServerException, match="dtype is not supported"):
        infer(addresses, "never", "U")
    assert infer(addresses, "never", "bytes subclasses").as_numpy("out")[0, 0] == b"b'ab'"


@pytest.mark.parametrize("model", PATCHED_MODELS)
def test_both_directions_are_native(addresses, model):
    assert infer(addresses, model, "get_hook_modules").as_numpy("out").tolist() == [
        [b"tensorspan.triton"] * 2
    ]
    for data in (cases.GRID.astype(object), np.empty((0, 2), object)):
        assert np.array_equal(infer(addresses, model, "echo", data).as_numpy("out"), data)


@pytest.mark.parametrize("model", PATCHED_MODELS)
def test_as_numpy_returns_the_real_strings(addresses, model):
    expected = cases.NEWLY_SUPPORTED["U swapped and transposed"][1]
    assert infer(addresses, model, "as_numpy").as_numpy("out").tolist() == expected


def test_text_arrays_reach_another_model(addresses):
    actual = infer(addresses, "at_import", "call_another_model").as_numpy("out")
    assert actual.tolist() == cases.NEWLY_SUPPORTED["U"][1]


@pytest.mark.parametrize("case", cases.MASKED)
def test_masked_strings_are_not_sent(addresses, case):
    with pytest.raises(InferenceServerException, match=r"index \(1, 0\) is missing \(masked\)"):
        infer(addresses, "at_import", case)


def test_an_error_names_the_element(addresses):
    with pytest.raises(InferenceServerException, match=r"index \(0, 1\).*surrogate"):
        infer(addresses, "at_import", "surrogate")


@pytest.mark.parametrize(
    ("case", "message"),
    [("remove_hook", "serialize_byte_tensor is missing"), ("bypass_hook", "no longer calls")],
)
def test_without_its_hook_install_fails_and_changes_nothing(addresses, case, message):
    with pytest.raises(InferenceServerException, match=message):
        infer(addresses, "never", case)
    actual = infer(addresses, "never", "get_hook_modules").as_numpy("out")
    assert actual.tolist() == [[b"triton_python_backend_utils"] * 2]
