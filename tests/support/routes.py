"""A call for each route and each error path, for the leak and allocation-failure tests."""

import array
import collections
import ctypes
import gc
import sys
import weakref
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import partial
from itertools import repeat

import fake_dlpack
import numpy as np
import probe
import pyarrow as pa
from packing import pack_reference
from tensorspan import asarray, copy_into, pack_strings, unpack_strings


@dataclass
class Case:
    """Each of `calls` raises `error` if it is set, and retains no reference to `watched`."""

    calls: list
    watched: list
    error: type | tuple = ()

    def repeat(self, call_count):
        error_count = 0
        for call in self.calls:
            for _ in range(call_count // len(self.calls)):
                try:
                    call()
                except self.error:
                    error_count += 1
        assert error_count == (call_count // len(self.calls) * len(self.calls) if self.error else 0)

    def get_reference_counts(self):
        """Returns each watched object's reference count and its number of unreleased exports."""
        gc.collect(1)
        return [
            (
                sys.getrefcount(item),
                item.live_export_count if isinstance(item, CountingProducer) else 0,
            )
            for item in self.watched
        ]


def make_numeric_case(source, *watched, error=(), size=3, dtype="f4"):
    """Returns a case that calls py::copy_into, which borrows, and py::acquire, which owns."""
    out = np.empty(size, dtype)
    acquiring_calls = map(probe.copy_source, map(probe.acquire, repeat(source)), repeat(out))
    return Case(
        [partial(copy_into, source, out), acquiring_calls.__next__], [source, out, *watched], error
    )


def make_string_case(source, *watched, error=()):
    return Case([partial(pack_strings, source)], [source, *watched], error)


def make_object(**attributes):
    return type("Custom", (), attributes)()


def make_exporter(protocol, inner, method=None):
    """Returns an object with only `protocol`, taken from `inner` unless `method` is given."""
    if protocol == "__array_interface__":
        return type("Only", (), {protocol: inner.__array_interface__, "inner": inner})()
    return type("Only", (), {protocol: staticmethod(method or getattr(inner, protocol))})()


def make_protocol_case(protocol, inner, **options):
    """NumPy's deleters release a reference to `inner`, so its refcount shows how often they ran."""
    return make_numeric_case(make_exporter(protocol, inner), inner, **options)


def make_interface_case(error=(), **entries):
    entries = {"shape": (3,), "typestr": "|u1", "data": bytearray(3), **entries}
    source = type("Described", (), {"__array_interface__": entries})()
    return make_numeric_case(source, entries, entries["data"], error=error)


def make_sequence_case(*items, kind=list, **options):
    return make_numeric_case(kind(items), *(item for item in items if item is not None), **options)


class CountingProducer:
    """Implements DLPack's exchange API, and exports the same struct on every call."""

    def __init__(self, **overrides):
        self.live_export_count = 0
        self.producer = fake_dlpack.Producer([1.5, 2, 3])
        self.address = self.producer.export(overrides)
        self.parts = fake_dlpack.live_exports.pop(self.address)
        self.parts[1].deleter = self.deleter = fake_dlpack.Callback(self.release_export)

    def release_export(self, _):
        self.live_export_count -= 1

    @dict(fake_dlpack.ExchangeApi._fields_)["export_managed"]
    def export_tensor(self, out):
        self.live_export_count += 1
        out[0] = self.address
        return 0

    api = fake_dlpack.ExchangeApi((1, 3), export_managed=export_tensor)
    __dlpack_c_exchange_api__ = fake_dlpack.new_capsule(
        ctypes.addressof(api), fake_dlpack.EXCHANGE_NAME, None
    )


class CustomSequence:
    def __init__(self, items):
        self.items = items

    def __len__(self):
        return 3

    def __getitem__(self, index):
        return self.items[index]


def make_shaped_object(inner, shape):
    return type("Shaped", (), {"shape": shape, "__array__": lambda _: inner})()


def raise_buffer_error(**_):
    raise BufferError("no")


def make_fallback_case(**options):
    values = make_floats()
    methods = {"__dlpack__": staticmethod(raise_buffer_error), "__array__": lambda _: values}
    return make_numeric_case(type("Failing", (), methods)(), values, **options)


def make_legacy_dlpack_case(**options):
    values = make_floats()
    return make_numeric_case(
        make_exporter("__dlpack__", None, lambda: values.__dlpack__()), values, **options
    )


def make_retained_capsule_case(**options):
    values, retained = make_floats(), [None]

    def export(**keywords):
        retained[0] = values.__dlpack__(**keywords)
        return retained[0]

    return make_numeric_case(make_exporter("__dlpack__", None, export), values, **options)


def make_output_case(consume):
    values = make_floats()
    return Case([lambda: consume(probe.to_python(values, (3,), 1)[0])], [values])


def make_unpack_case(shape, error=()):
    data = bytearray(pack_reference(["one", "two"]))
    return Case([partial(unpack_strings, data, shape)], [data], error)


def make_option_case(source, *watched, error=(), **options):
    return Case([partial(asarray, source, **options)], [source, *watched, *options.values()], error)


def make_floats():
    return np.array([1.5, 2, 3])


def make_text():
    return "".join(["é", "東"])


def make_chunked_array(*chunks):
    return pa.chunked_array(chunks)


def make_cyclic_list():
    items = []
    items.append(items)
    return items


BAD_VALUE = {"dtype": "i4", "error": ValueError}
BAD_SIZE = {"size": 4, "error": ValueError}

PROTOCOLS = {
    "numpy": lambda: make_numeric_case(make_floats()),
    "numpy-value": lambda: make_numeric_case(make_floats(), **BAD_VALUE),
    "numpy-size": lambda: make_numeric_case(make_floats(), **BAD_SIZE),
    "numpy-type": lambda: make_numeric_case(
        dates := np.zeros(3, "M8[s]"), dates.dtype, error=TypeError
    ),
    "numpy-objects": lambda: make_numeric_case(make_floats().astype(object)),
    "numpy-masked": lambda: make_numeric_case(
        masked := np.ma.array(make_floats(), mask=[0, 0, 0]), masked._mask
    ),
    "numpy-missing": lambda: make_numeric_case(
        np.ma.array(make_floats(), mask=[0, 1, 0]), error=ValueError
    ),
    "buffer": lambda: make_numeric_case(array.array("d", make_floats())),
    "buffer-value": lambda: make_numeric_case(array.array("d", make_floats()), **BAD_VALUE),
    "buffer-format": lambda: make_numeric_case(memoryview(b"abc").cast("c"), error=TypeError),
    "dlpack": lambda: make_protocol_case("__dlpack__", make_floats()),
    "dlpack-value": lambda: make_protocol_case("__dlpack__", make_floats(), **BAD_VALUE),
    "dlpack-rank": lambda: make_protocol_case("__dlpack__", np.zeros([1] * 17), error=ValueError),
    "dlpack-legacy": make_legacy_dlpack_case,
    "dlpack-kept": make_retained_capsule_case,
    "dlpack-error": lambda: make_numeric_case(
        make_exporter("__dlpack__", None, raise_buffer_error), error=BufferError
    ),
    "dlpack-no-capsule": lambda: make_numeric_case(
        make_exporter("__dlpack__", None, dict), error=TypeError
    ),
    "exchange": lambda: make_numeric_case(CountingProducer()),
    "exchange-value": lambda: make_numeric_case(CountingProducer(), **BAD_VALUE),
    "exchange-type": lambda: make_numeric_case(CountingProducer(lanes=4), error=TypeError),
    "exchange-version": lambda: make_numeric_case(
        CountingProducer(version=(2, 0)), error=ValueError
    ),
    "exchange-device": lambda: make_numeric_case(CountingProducer(device=(2, 0)), error=ValueError),
    "interface": lambda: make_protocol_case("__array_interface__", make_floats()),
    "interface-bytes": make_interface_case,
    "interface-short": lambda: make_interface_case(ValueError, shape=(4,)),
    "interface-type": lambda: make_interface_case(TypeError, typestr="|S1"),
    "method": lambda: make_protocol_case("__array__", make_floats()),
    "method-size": lambda: make_protocol_case("__array__", make_floats(), **BAD_SIZE),
    "method-after-error": make_fallback_case,
    "arrow": lambda: make_protocol_case("__arrow_c_array__", pa.array(make_floats())),
    "arrow-null": lambda: make_protocol_case(
        "__arrow_c_array__", pa.array([1, None, 3]), error=ValueError
    ),
    "arrow-type": lambda: make_protocol_case(
        "__arrow_c_array__", pa.array(list("abc")), error=TypeError
    ),
    "stream": lambda: make_protocol_case("__arrow_c_stream__", make_chunked_array([1], [2, 3])),
    "stream-null": lambda: make_protocol_case(
        "__arrow_c_stream__", make_chunked_array([1], [2, None]), error=ValueError
    ),
    "list": lambda: make_sequence_case(float("1.5"), int("1000"), np.float32(3)),
    "list-exact": lambda: make_sequence_case(Decimal("1.5"), Fraction(1, 3), int("9" * 30)),
    "list-rows": lambda: make_sequence_case(make_floats(), list(make_floats()), range(3), size=9),
    "list-range": lambda: make_sequence_case(int("9" * 50), size=1, error=OverflowError),
    "list-missing": lambda: make_sequence_case(float("1.5"), None, size=2, error=ValueError),
    "list-text": lambda: make_sequence_case(make_text(), size=1, error=TypeError),
    "list-ragged": lambda: make_sequence_case(
        make_floats(), make_floats()[1:], size=6, error=ValueError
    ),
    "list-loop": lambda: make_numeric_case(make_cyclic_list(), size=1, error=ValueError),
    "deque": lambda: make_sequence_case(*make_floats().tolist(), kind=collections.deque),
    "sequence": lambda: make_sequence_case(*make_floats().tolist(), kind=CustomSequence),
    "sequence-short": lambda: make_sequence_case(
        float("1.5"), kind=CustomSequence, error=IndexError
    ),
    "list-kept": lambda: make_sequence_case(
        np.ones(3000), [1.5] * 3000, pa.array(np.ones(3000)), size=9000
    ),
    "list-kept-value": lambda: make_sequence_case(
        np.ones(3000), np.full(3000, 0.5), size=6000, **BAD_VALUE
    ),
    "list-ragged-size": lambda: make_sequence_case(
        list(make_floats()), make_floats()[1:], size=5, error=ValueError
    ),
    "mapping": lambda: make_numeric_case(dict(enumerate(make_floats().tolist()))),
    "mapping-key": lambda: make_numeric_case(collections.Counter("abc"), error=TypeError),
    "proxy": lambda: make_numeric_case(weakref.proxy(referent := make_floats()), referent),
    "capsule": lambda: make_numeric_case((owner := make_floats()).__dlpack__(), owner),
    "deferred": lambda: make_numeric_case(make_shaped_object(inner := make_floats(), (3,)), inner),
    "deferred-shape": lambda: make_numeric_case(
        make_shaped_object(make_floats(), (3, 1)), error=ValueError
    ),
    "arrow-decimal": lambda: make_protocol_case(
        "__arrow_c_array__", pa.array(map(Decimal, make_floats()))
    ),
    "strings-buffers": lambda: make_string_case(
        [item := memoryview(b"abc")[::2], bytearray(1)], item
    ),
    "strings-list": lambda: make_string_case([[item := make_text(), b"x"]], item),
    "strings-missing": lambda: make_string_case(
        [item := make_text(), None], item, error=ValueError
    ),
    "strings-padded": lambda: make_string_case(padded := np.array([make_text()]), padded.dtype),
    "strings-objects": lambda: make_string_case(np.array([item := make_text()], object), item),
    "strings-dtype": lambda: make_string_case(
        np.array([make_text()], np.dtypes.StringDType(na_object="?"))
    ),
    "strings-arrow": lambda: make_string_case(make_chunked_array(["a"], ["b"])),
    "strings-null": lambda: make_string_case(
        make_chunked_array(["a"], ["b", None]), error=ValueError
    ),
    "strings-gathered": lambda: make_string_case([row := np.array(["a"]), ["b"]], row),
    "strings-ragged": lambda: make_string_case([row := np.array(["a"]), []], row, error=ValueError),
    "asarray-borrowed": lambda: make_option_case(array.array("d", make_floats())),
    "options": lambda: make_option_case(
        [row := [1.5, None], [2]], row, scale=[2.5, 3], missing=0.5, pad=1.5, indices=[1, 0]
    ),
    "options-index": lambda: make_option_case(make_floats(), indices=[3], error=ValueError),
    "unpack": lambda: make_unpack_case((1, 2)),
    "unpack-size": lambda: make_unpack_case(3, ValueError),
    "output-buffer": lambda: make_output_case(memoryview),
    "output-dlpack": lambda: make_output_case(np.from_dlpack),
    "output-unused": lambda: make_output_case(lambda tensor: tensor.__dlpack__()),
}
