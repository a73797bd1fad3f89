#include "native.hpp"

namespace native {
namespace {

PyObject* limit_cpu_level(PyObject*, PyObject* arguments) {
  unsigned char level = 0;
  if (PyArg_ParseTuple(arguments, "b", &level) == 0) return nullptr;
  return PyLong_FromLong(static_cast<long>(ts::limit_cpu_level(static_cast<ts::cpu_level>(level))));
}

template <class Function>
PyCFunction cast_method(Function* function) {
  return reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function));
}

PyMethodDef methods[] = {
    {"copy_into", cast_method(&copy_into), METH_FASTCALL | METH_KEYWORDS,
     "copy_into($module, /, source, out, *, cast='checked', scale=None, offset=None, "
     "missing=None,\n"
     "          pad=None, indices=None, require_finite=False, preserve_on_error=True)\n--\n\n"
     "Converts any tensor into out, which is writable, and is 1-D or has the source's shape.\n\n"
     "Each value becomes value * scale + offset. One that does not fit is an error, unless cast\n"
     "is 'saturate' or 'round'. missing replaces nulls, pad follows short rows, and indices\n"
     "selects rows. After an error out is unchanged, unless preserve_on_error is false, which\n"
     "saves a pass over a large source."},
    {"asarray", cast_method(&asarray), METH_FASTCALL | METH_KEYWORDS,
     "asarray($module, /, source, dtype=None, *, order='C', cast='checked', scale=None,\n"
     "        offset=None, missing=None, pad=None, indices=None, require_finite=False)\n--\n\n"
     "Returns any tensor as an ndarray, over the source's own memory if that already fits.\n\n"
     "order is 'C', 'F', or 'K' for any strides. The other options are those of copy_into."},
    {"pack_strings", &pack_strings, METH_O,
     "pack_strings($module, strings, /)\n--\n\n"
     "Packs a tensor of bytes or text into a 1-D uint8 array, in Triton's format.\n\n"
     "Each string, in C order, follows its length as a little-endian uint32. Text is UTF-8."},
    {"unpack_strings", cast_method(&unpack_strings), METH_VARARGS | METH_KEYWORDS,
     "unpack_strings($module, /, data, shape=None)\n--\n\n"
     "Checks packed data, and returns its strings as an object array of bytes.\n\n"
     "Without a shape, the array is 1-D."},
    {"pack_like_triton", &pack_like_triton, METH_VARARGS,
     "pack_like_triton($module, strings, result, /)\n--\n\n"
     "As pack_strings, into bytes or a bytearray, and accepting only bytes and exact str."},
    {"limit_cpu_level", &limit_cpu_level, METH_VARARGS,
     "limit_cpu_level($module, level, /)\n--\n\n"
     "Uses at most the baseline (0), AVX2 (1) or AVX-512 (2). For tests and benchmarks."},
    {}};

int initialize_module(PyObject* module) {
  const reference version(PyUnicode_FromFormat("%d.%d.%d", TENSORSPAN_VERSION_MAJOR,
                                               TENSORSPAN_VERSION_MINOR, TENSORSPAN_VERSION_PATCH));
  return version ? PyObject_SetAttrString(module, "__version__", version.get()) : -1;
}

PyModuleDef_Slot slots[] = {{Py_mod_exec, reinterpret_cast<void*>(&initialize_module)},
#ifdef Py_GIL_DISABLED
                            {Py_mod_gil, Py_MOD_GIL_NOT_USED},
#endif
                            {}};

PyModuleDef definition = {PyModuleDef_HEAD_INIT,
                          "tensorspan._native",
                          nullptr,
                          0,
                          methods,
                          slots,
                          nullptr,
                          nullptr,
                          nullptr};

}  // namespace
}  // namespace native

// NOLINTNEXTLINE(bugprone-reserved-identifier): the name that Python looks for
PyMODINIT_FUNC PyInit__native() { return PyModuleDef_Init(&native::definition); }
