// Counts the allocations that py::copy_into itself makes.
#include <tensorspan/python.hpp>

namespace ts = tensorspan;

namespace {

// Volatile, since the compiler assumes that malloc changes none of the program's variables.
volatile long allocation_count = 0;

void* record_allocation(void* memory) {
  allocation_count = allocation_count + 1;
  return memory;
}

PyObject* count_allocations(PyObject* /*module*/, PyObject* object) {
  float values[1792];
  allocation_count = 0;
  if (const ts::status s = ts::py::copy_into(object, values); !s) return ts::py::raise(s);
  return PyLong_FromLong(allocation_count);
}

PyMethodDef methods[] = {{"count_allocations", count_allocations, METH_O, nullptr}, {}};
PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, "heap_counter", nullptr, 0, methods, nullptr, nullptr, nullptr, nullptr};

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
extern "C" {
void* __real_malloc(std::size_t);
void* __real_calloc(std::size_t, std::size_t);
void* __real_realloc(void*, std::size_t);
void* __wrap_malloc(std::size_t size) { return record_allocation(__real_malloc(size)); }
void* __wrap_calloc(std::size_t element_count, std::size_t size) {
  return record_allocation(__real_calloc(element_count, size));
}
void* __wrap_realloc(void* old, std::size_t size) {
  return record_allocation(__real_realloc(old, size));
}
void* __wrap__Znwm(std::size_t size) { return __wrap_malloc(size); }  // operator new
}
// NOLINTEND(bugprone-reserved-identifier)

PyMODINIT_FUNC PyInit_heap_counter() { return PyModuleDef_Init(&definition); }
