// Ownership of an export that needs more than a reference.
#pragma once

#include <utility>

#include "../../dlpack.hpp"
#include "errors.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::py::detail {

/// Holds a Py_buffer, a managed DLPack tensor or a locked DLPack capsule, and releases it once.
class export_handle {
 public:
  export_handle() noexcept {}  // leaves the buffer uninitialised
  export_handle(export_handle&& other) noexcept { move_from(other); }
  export_handle& operator=(export_handle&& other) noexcept {
    if (this != &other) release(), move_from(other);
    return *this;
  }
  ~export_handle() { release(); }

  bool is_empty() const noexcept { return kind_ == kind::empty; }

  /// Null after an error.
  const Py_buffer* acquire_buffer(PyObject* object, int flags) noexcept {
    release();
    if (call_foreign(PyObject_GetBuffer, object, &buffer_, flags) != 0) return nullptr;
    kind_ = kind::buffer;
    return &buffer_;
  }

  void adopt(dlpack::versioned_tensor* tensor) noexcept {
    release();
    kind_ = kind::tensor;
    pointer_ = tensor;
  }

  /// Marks a valid capsule as used until it is released, so that no other consumer deletes the
  /// tensor meanwhile. The capsule keeps ownership.
  void lock_capsule(PyObject* capsule, const char* used_name) noexcept {
    release();
    kind_ = kind::capsule;
    pointer_ = ref::borrow(capsule).release();
    capsule_name_ = PyCapsule_GetName(capsule);
    PyCapsule_SetName(capsule, used_name);
  }

  void release() noexcept {
    if (!is_empty()) release_export();
  }

 private:
  enum class kind : std::uint8_t { empty, buffer, tensor, capsule };

  void move_from(export_handle& other) noexcept {
    kind_ = std::exchange(other.kind_, kind::empty);
    pointer_ = other.pointer_;
    capsule_name_ = other.capsule_name_;
    if (kind_ != kind::buffer) return;
    // These may point into the struct itself, and releasing it may read them.
    buffer_ = other.buffer_;
    if (buffer_.shape == &other.buffer_.len) buffer_.shape = &buffer_.len;
    if (buffer_.strides == &other.buffer_.itemsize) buffer_.strides = &buffer_.itemsize;
  }

  TENSORSPAN_NOINLINE void release_export() noexcept {
    saved_exception pending;  // a producer's cleanup may run Python code
    pending.save();
    const kind released_kind = std::exchange(kind_, kind::empty);
    if (released_kind == kind::buffer) {
      call_foreign(PyBuffer_Release, &buffer_);
    } else if (released_kind == kind::capsule) {
      const ref capsule(static_cast<PyObject*>(pointer_));
      PyCapsule_SetName(capsule.get(), capsule_name_);
    } else if (auto* const tensor = static_cast<dlpack::versioned_tensor*>(pointer_);
               tensor->deleter != nullptr) {
      call_foreign(tensor->deleter, tensor);
    }
    pending.restore();
  }

  Py_buffer buffer_;
  void* pointer_ = nullptr;
  const char* capsule_name_ = nullptr;
  kind kind_ = kind::empty;
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::py::detail
