// A graph's tensors by name, in the parallel arrays that TF_SessionRun takes.
#pragma once

#include <charconv>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "types.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::tf::detail {

/// Prefixes the message of `error` with `name`.
TENSORSPAN_COLD inline status add_name_context(std::string_view name,
                                               const status& error) noexcept {
  char text[121] = {};
  name.copy(text, sizeof text - 1);
  return status::failure(error.code(), "'%s': %s", text, error.message());
}

/// "operation:index", or "operation" for index 0.
struct tensor_name {
  explicit tensor_name(std::string_view text) noexcept : operation(text) {
    const std::size_t colon = text.rfind(':');
    if (colon == std::string_view::npos) return;
    const char* const end = text.data() + text.size();
    const auto [parsed_end, error] = std::from_chars(text.data() + colon + 1, end, index);
    if (parsed_end == end && error == std::errc{}) operation = text.substr(0, colon);
  }

  std::string_view operation;
  int index = 0;
};

inline result<TF_Operation*> find_operation(TF_Graph* graph, std::string_view name) {
  if (graph == nullptr) return status::failure(errc::invalid_data, "the TF_Graph is null");
  TF_Operation* const found = TF_GraphOperationByName(graph, std::string(name).c_str());
  if (found != nullptr && name == TF_OperationName(found)) return found;
  return status::failure(errc::invalid_data, "the graph has no operation of that name");
}

inline result<TF_Output> find_tensor(TF_Graph* graph, tensor_name name) {
  const result<TF_Operation*> operation = find_operation(graph, name.operation);
  if (!operation) return operation.error();
  const int count = TF_OperationNumOutputs(*operation);
  if (name.index >= 0 && name.index < count) return TF_Output{*operation, name.index};
  return status::failure(errc::invalid_data, "the operation has no output %d: it has %d",
                         name.index, count);
}

/// The bound inputs or outputs. Entry i of each array belongs to the same tensor.
template <class Binding>
struct binding_table {
  std::size_t size() const noexcept { return bindings.size(); }

  /// Returns the index of the tensor named `text`, or size() if it is not bound. Allocates nothing.
  std::size_t find(std::string_view text) const noexcept {
    const tensor_name name(text);
    std::size_t i = 0;
    while (i < size() && (endpoints[i].index != name.index ||
                          name.operation != TF_OperationName(endpoints[i].oper)))
      ++i;
    return i;
  }

  /// Adds nothing if it throws.
  void add(TF_Output endpoint, Binding binding) {
    if (size() == min_value(endpoints.capacity(), values.capacity())) {
      endpoints.reserve(2 * size() + 1);
      values.reserve(2 * size() + 1);
    }
    bindings.push_back(std::move(binding));
    endpoints.push_back(endpoint);
    values.push_back(nullptr);
  }

  /// Prefixes the message of `error` with the name of entry `index`.
  TENSORSPAN_COLD status add_error_context(std::size_t index, const status& error) const noexcept {
    char name[128];
    std::snprintf(name, sizeof name, "%s:%d", TF_OperationName(endpoints[index].oper),
                  endpoints[index].index);
    return add_name_context(name, error);
  }

  std::vector<TF_Output> endpoints;
  std::vector<TF_Tensor*> values;
  std::vector<Binding> bindings;
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::tf::detail
