"""A model that runs the case that a request names. Its directory name selects when to install."""

import gc
from pathlib import Path

import cases
import numpy as np
import tensorspan.triton
import triton_python_backend_utils as pb_utils

INSTALL_TIME = Path(__file__).parents[1].name
if INSTALL_TIME == "at_import":
    tensorspan.triton.install()


def as_numpy(request):
    strings = cases.TEXT.T
    tensor = pb_utils.Tensor("out", strings)
    assert isinstance(tensor, pb_utils.Tensor)
    assert tensor.as_numpy() is strings
    assert tensor.shape() == [3, 2]
    # The response keeps the tensor, but not its Python object.
    response = pb_utils.InferenceResponse([pb_utils.Tensor("out", strings.copy())])
    gc.collect()
    assert pb_utils.Tensor("numbers", np.arange(3)).as_numpy().tolist() == [0, 1, 2]
    return response.output_tensors()[0].as_numpy()


def echo(request):
    return pb_utils.get_input_tensor_by_name(request, "data").as_numpy()


def get_hook_modules(request):
    hooks = [pb_utils.serialize_byte_tensor, pb_utils.deserialize_bytes_tensor]
    return np.array([[hook.__module__ for hook in hooks]], object)


def call_another_model(request):
    inputs = [pb_utils.Tensor("case", np.array(["echo"])), pb_utils.Tensor("data", cases.TEXT)]
    call = pb_utils.InferenceRequest(
        model_name="never", requested_output_names=["out"], inputs=inputs
    )
    return call.exec().output_tensors()[0].as_numpy()


def remove_hook(request):
    hook = pb_utils.serialize_byte_tensor
    del pb_utils.serialize_byte_tensor
    try:
        tensorspan.triton.install()
    finally:
        pb_utils.serialize_byte_tensor = hook


def bypass_hook(request):
    """Simulates a release whose constructor serializes without calling the hook."""
    original_init = pb_utils.Tensor.__init__
    pb_utils.Tensor.__init__ = lambda self, name, array: original_init(self, name, np.zeros(1))
    try:
        tensorspan.triton.install()
    finally:
        pb_utils.Tensor.__init__ = original_init


HANDLERS = [as_numpy, echo, get_hook_modules, call_another_model, remove_hook, bypass_hook]


class TritonPythonModel:
    def initialize(self, args):
        if INSTALL_TIME == "in_initialize":
            tensorspan.triton.install()
            tensorspan.triton.install()

    def execute(self, requests):
        (request,) = requests
        case = pb_utils.get_input_tensor_by_name(request, "case").as_numpy()[0].decode()
        handler = {handler.__name__: handler for handler in HANDLERS}.get(case)
        array = handler(request) if handler else cases.ARRAYS[case]
        return [pb_utils.InferenceResponse([pb_utils.Tensor("out", array)])]
