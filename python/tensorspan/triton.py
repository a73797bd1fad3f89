"""Native string tensors for Triton's Python backend and for tritonclient."""

from __future__ import annotations

import contextlib
import importlib
import sys
from types import ModuleType
from typing import Any, Callable, TypeVar

import numpy as np

from ._native import pack_like_triton, pack_strings, unpack_strings

__all__ = ["install"]

_Packed = TypeVar("_Packed", bytes, bytearray)


def install() -> None:
    """Replaces Triton's Python loops over BYTES tensors with native code, in this process.

    Call it in a model.py, at module level or in initialize(), or in a client. It may be called
    again. Raises RuntimeError, and changes nothing, if there is neither a backend nor tritonclient,
    or if one of them no longer has the hooks that this relies on.
    """
    backend = _try_import("c_python_backend_utils")
    client = _try_import("tritonclient.utils")
    if backend is None and client is None:
        raise RuntimeError(
            "tensorspan.triton.install() found neither Triton's Python backend nor tritonclient"
        )
    with contextlib.ExitStack() as undo:
        if backend is not None:
            _patch_backend(undo, backend.Tensor)
        if client is not None:
            _patch_client(undo, client)
        undo.pop_all()


def _try_import(name: str) -> ModuleType | None:
    try:
        return importlib.import_module(name)
    except ImportError:
        return None


def _make_unsupported_error(reason: str) -> RuntimeError:
    return RuntimeError(f"tensorspan.triton.install() does not support this Triton: {reason}")


def _replace_attribute(undo: contextlib.ExitStack, owner: Any, name: str, value: object) -> None:
    if name not in vars(owner):
        raise _make_unsupported_error(f"{owner.__name__}.{name} is missing")
    undo.callback(setattr, owner, name, vars(owner)[name])
    setattr(owner, name, value)


def _check_mask(array: Any) -> None:
    """Raises ValueError for a masked element. Triton ignores masks, and would send the value."""
    mask = getattr(array, "mask", None) if isinstance(array, np.ndarray) else None
    if mask is not None and np.any(mask):
        index = tuple(np.argwhere(mask)[0].tolist())
        raise ValueError(f"the value at index {index} is missing (masked); pass array.filled(...)")


def _serialize(array: Any, result: type[_Packed]) -> _Packed:
    """Packs `array`. As in Triton, any object but bytes or a plain str is converted by str()."""
    _check_mask(array)
    array = np.asarray(array)
    try:
        return pack_like_triton(array, result)
    except (TypeError, ValueError):
        if array.dtype != object:
            raise
    strings = np.empty(array.shape, object)
    strings.flat = [item if isinstance(item, bytes) else str(item) for item in array.flat]
    return result(pack_strings(strings).data)


def _deserialize(encoded_tensor: object) -> Any:
    return unpack_strings(encoded_tensor)


class _PlaceholderArray(np.ndarray):  # type: ignore[type-arg, unused-ignore]
    """An array of empty byte strings, which Tensor accepts, holding the real array in `strings`.

    The tensor retains it, so the strings outlive the tensor's Python object, as in a response.
    """

    strings: Any
    was_packed = False


def _make_placeholder(strings: Any) -> _PlaceholderArray:
    array = _PlaceholderArray(strings.shape, "S0")
    array.strings = strings
    return array


def _serialize_for_backend(input_tensor: Any) -> bytearray:
    """Returns a bytearray: the backend would copy bytes, and turn empty bytes into a NUL."""
    if isinstance(input_tensor, _PlaceholderArray):
        input_tensor.was_packed = True
        return pack_like_triton(input_tensor.strings, bytearray)
    return _serialize(input_tensor, bytearray)


def _patch_backend(undo: contextlib.ExitStack, tensor: Any) -> None:
    utils = importlib.import_module("triton_python_backend_utils")
    _replace_attribute(undo, utils, "serialize_byte_tensor", _serialize_for_backend)
    if hasattr(utils, "deserialize_bytes_tensor"):  # from release 25.10, decoding needs no hook
        _replace_attribute(undo, utils, "deserialize_bytes_tensor", _deserialize)
    if getattr(tensor.__init__, "__module__", None) != __name__:
        _accept_text_arrays(undo, tensor)

    probe = _make_placeholder(np.array(["probe"]))
    tensor("probe", probe)
    if not probe.was_packed:
        raise _make_unsupported_error(
            "pb_utils.Tensor no longer calls pb_utils.serialize_byte_tensor"
        )


def _accept_text_arrays(undo: contextlib.ExitStack, tensor: Any) -> None:
    """Changes the class, since the backend assigns pb_utils.Tensor after it imports model.py."""
    original_init: Callable[..., None] = tensor.__init__
    original_as_numpy: Callable[[Any], Any] = tensor.as_numpy

    def __init__(self: Any, *arguments: Any, **keywords: Any) -> None:
        array = arguments[1] if len(arguments) == 2 else None
        if isinstance(array, np.ndarray) and array.dtype.kind in "OSUT":
            _check_mask(array)  # the constructor drops the mask of a strided array
            if array.dtype.kind in "UT":
                arguments = (arguments[0], _make_placeholder(array))
        original_init(self, *arguments, **keywords)

    def as_numpy(self: Any) -> Any:
        array = original_as_numpy(self)
        return array.strings if isinstance(array, _PlaceholderArray) else array

    _replace_attribute(undo, tensor, "__init__", __init__)
    _replace_attribute(undo, tensor, "as_numpy", as_numpy)


def _serialize_for_client(input_tensor: Any) -> Any:
    if input_tensor.size == 0:
        return np.empty(0, object)
    if input_tensor.dtype.kind not in "OSUT":
        sys.modules["tritonclient.utils"].raise_error(
            "cannot serialize bytes tensor: invalid datatype"
        )
    return np.asarray(_serialize(input_tensor, bytes), object)


def _patch_client(undo: contextlib.ExitStack, utils: ModuleType) -> None:
    """Also patches each loaded protocol module, since those import the functions by name."""
    hooks = [
        ("_infer_input", "serialize_byte_tensor", _serialize_for_client),
        ("_infer_result", "deserialize_bytes_tensor", _deserialize),
    ]
    for submodule, name, hook in hooks:
        _replace_attribute(undo, utils, name, hook)
        for protocol in ("tritonclient.http", "tritonclient.grpc"):
            if protocol in sys.modules:
                # Older clients keep everything in the protocol's own module.
                _replace_attribute(
                    undo,
                    sys.modules.get(f"{protocol}.{submodule}", sys.modules[protocol]),
                    name,
                    hook,
                )
