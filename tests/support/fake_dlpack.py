"""A ctypes DLPack producer that counts its exports and can report any device."""

import ctypes as c
import mmap

import numpy as np


class Tensor(c.Structure):
    _fields_ = (
        ("data", c.c_void_p), ("device", c.c_int32 * 2), ("ndim", c.c_int32),
        ("code", c.c_uint8), ("bits", c.c_uint8), ("lanes", c.c_uint16),
        ("shape", c.c_void_p), ("strides", c.c_void_p), ("byte_offset", c.c_uint64),
    )  # fmt: skip


Callback = c.CFUNCTYPE(None, c.c_void_p)


class Legacy(c.Structure):
    _fields_ = (("tensor", Tensor), ("context", c.c_void_p), ("deleter", Callback))


class Versioned(c.Structure):
    _fields_ = (
        ("version", c.c_uint32 * 2), ("context", c.c_void_p), ("deleter", Callback),
        ("flags", c.c_uint64), ("tensor", Tensor),
    )  # fmt: skip


class ExchangeApi(c.Structure):
    _fields_ = (
        ("version", c.c_uint32 * 2), ("older", c.c_void_p), ("allocate", c.c_void_p),
        ("export_managed", c.PYFUNCTYPE(c.c_int, c.py_object, c.POINTER(c.c_void_p))),
        ("others", c.c_void_p * 3),
    )  # fmt: skip


new_capsule = c.PYFUNCTYPE(c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)(
    ("PyCapsule_New", c.pythonapi)
)
get_capsule_name = c.PYFUNCTYPE(c.c_char_p, c.c_void_p)(("PyCapsule_GetName", c.pythonapi))
get_capsule_pointer = c.PYFUNCTYPE(c.c_void_p, c.c_void_p, c.c_char_p)(
    ("PyCapsule_GetPointer", c.pythonapi)
)
NAMES = {Legacy: b"dltensor", Versioned: b"dltensor_versioned"}
EXCHANGE_NAME = b"dlpack_exchange_api"
live_exports = {}


@Callback
def delete_tensor(address):
    live_exports.pop(address)[0].delete_count += 1


@Callback
def destroy_capsule(capsule):
    name = get_capsule_name(capsule)
    if name in NAMES.values():
        delete_tensor(get_capsule_pointer(capsule, name))


unreadable = mmap.mmap(-1, 1 << 16)
UNREADABLE = c.addressof(c.c_char.from_buffer(unreadable))
assert c.CDLL(None).mprotect(c.c_void_p(UNREADABLE), c.c_size_t(1 << 16), 0) == 0


class Producer:
    """Exports float32 values. `overrides` overwrite fields of the exported structs."""

    def __init__(self, values, kind=Versioned, **overrides):
        self.values = np.asarray(values, "f4")
        self.kind = kind
        self.overrides = overrides
        self.export_count = self.delete_count = 0

    def export(self, overrides):
        shape = np.array(self.values.shape, "i8")
        managed = self.kind(deleter=delete_tensor)
        managed.version = (1, 3)
        managed.tensor = Tensor(
            self.values.ctypes.data, (1, 0), len(shape), 2, 32, 1, shape.ctypes.data
        )
        for field, value in overrides.items():
            setattr(managed if field in ("version", "flags") else managed.tensor, field, value)
        self.export_count += 1
        live_exports[c.addressof(managed)] = (self, managed, shape)
        return c.addressof(managed)

    def make_capsule(self, overrides):
        return new_capsule(
            self.export(overrides), NAMES[self.kind], c.cast(destroy_capsule, c.c_void_p)
        )

    def __dlpack__(self, *, max_version=None):
        return self.make_capsule(self.overrides)


class DeviceProducer(Producer):
    """On CUDA device 1, at an address that faults when read."""

    def __init__(self, values):
        super().__init__(values, data=UNREADABLE, device=(2, 1))
        self.host_copy_count = 0

    def __dlpack__(self, *, max_version=None, dl_device=None, copy=None):
        if dl_device != (1, 0):
            return self.make_capsule(self.overrides)
        self.host_copy_count += 1
        return self.make_capsule({"flags": 2})


def export_managed(producer, out):
    out[0] = producer.export(producer.overrides)
    return 0


api = ExchangeApi(
    (1, 3), export_managed=dict(ExchangeApi._fields_)["export_managed"](export_managed)
)
newer_api = ExchangeApi((2, 0), c.addressof(api))


class ExchangeProducer(Producer):
    """Offers the C exchange API, behind a table of a later major version."""

    __dlpack_c_exchange_api__ = new_capsule(c.addressof(newer_api), EXCHANGE_NAME, None)
