// Runs a session repeatedly, with inputs and outputs in buffers that the caller owns.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "binding_table.hpp"
#include "input_binding.hpp"
#include "output_binding.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::tf {

/// Inputs and outputs, bound by their names in the graph: "x" or "StatefulPartitionedCall:1".
///
/// Whatever is bound must outlive the runs that use it. Binding a name again replaces its binding,
/// and a failed binding changes nothing. Only a name's first binding allocates, and a run only for
/// an input that has grown; TensorFlow itself allocates and locks in every run.
/// Use each runner on one thread at a time. Several may share a session.
class runner {
 public:
  /// Borrows the session and its graph. `allowed` lists the types that inputs, and outputs into
  /// TF_Tensors, can be converted into: `converting_to<float>`.
  runner(TF_Session* session, TF_Graph* graph, conversions allowed) noexcept
      : session_(session), graph_(graph), allowed_(allowed), status_(TF_NewStatus()) {}

  /// Converts into every type, which takes much longer to compile.
  template <class Unused = void>
  runner(TF_Session* session, TF_Graph* graph) noexcept
      : runner(session, graph, {&detail::select_any_kernels<Unused>}) {}

  /// Each run feeds the current contents of `source`, converted to the graph's type. Its shape must
  /// match the graph's, or it must be a vector whose length determines that shape uniquely.
  status input(std::string_view name, const any_view& source, input_options options = {}) {
    return bind_input(name, source, options);
  }

  /// Overload for a caller-owned tensor. A non-numeric tensor is always borrowed.
  status input(std::string_view name, const TF_Tensor* source, input_options options = {}) {
    if (source != nullptr && detail::to_dtype(TF_TensorType(source)) == dtype::none &&
        is_fetched_tensor(source))
      return detail::add_name_context(
          name, status::failure(errc::overlap, "the next run releases that tensor: use feed_back"));
    return bind_input(name, source, options);
  }

  /// Each run converts the output into `out`, in C order.
  status output(std::string_view name, const destination& out, output_options options = {}) {
    return bind_output(name, {.span = out, .options = options});
  }

  /// Each run converts the output into the buffer of `out`, which takes the output's shape. It must
  /// be a tensor that the caller made: one that TensorFlow returned may be part of the model.
  status output(std::string_view name, TF_Tensor* out, cast policy = cast::checked) {
    return output(name, out, output_options{policy});
  }

  status output(std::string_view name, TF_Tensor* out, const output_options& options) {
    any_view values;
    if (const status checked = detail::assign_view(values, out); !checked)
      return detail::add_name_context(name, checked);
    return bind_output(name, {.bound_tensor = out, .options = options});
  }

  /// Each run fetches the output, of any type, for `view` and `fetched`. It is not copied.
  status output(std::string_view name) { return bind_output(name, {}); }

  /// Each run's value of an output becomes the next run's value of an input, as recurrent state.
  /// The input must be bound already, to the initial value; binding it again resets the state.
  status feed_back(std::string_view output_name, std::string_view input_name) {
    const std::size_t input_index = inputs_.find(input_name);
    if (input_index == inputs_.size())
      return detail::add_name_context(
          input_name,
          status::failure(errc::invalid_data, "bind the input to its initial value first"));
    const std::size_t output_index = outputs_.find(output_name);
    if (output_index == outputs_.size()) TENSORSPAN_TRY(output(output_name));
    std::erase_if(feedback_edges_,
                  [&](const feedback_edge& edge) { return edge.input_index == input_index; });
    feedback_edges_.push_back({output_index, input_index});
    return {};
  }

  /// Resets every fed-back input to its bound value.
  void reset_state() noexcept {
    for (detail::input_binding& binding : inputs_.bindings) binding.reset_state();
  }

  /// Each run also executes the operation `name`, for its side effects.
  status target(std::string_view name) {
    const result<TF_Operation*> found = detail::find_operation(graph_, name);
    if (!found) return detail::add_name_context(name, found.error());
    std::erase(targets_, *found);
    targets_.push_back(*found);
    return {};
  }

  /// Reads the inputs, runs the session and writes the outputs.
  ///
  /// If an input or the session fails, no output is written and fed-back state stays as it was.
  /// If an output does not fit, the rest are still written, the state advances, and every output
  /// can be viewed.
  status run() noexcept {
    TF_SetStatus(status_.get(), TF_OK, "");
    // An input may view the last run's output, so outputs are released after inputs are prepared.
    const status prepared = prepare_inputs();
    release_outputs();
    if (!prepared) return prepared;
    TENSORSPAN_TRY(run_session());
    return finish_run();
  }

  /// An output of the last run, read-only. Valid until the next run.
  result<any_view> view(std::string_view name) const noexcept {
    any_view values;
    const TF_Tensor* const found = fetched(name);
    const status checked =
        found != nullptr ? detail::assign_view(values, found)
        : outputs_.find(name) == outputs_.size()
            ? status::failure(errc::invalid_data, "it is not bound as an output")
            : status::failure(errc::invalid_data, "the last run did not produce it");
    if (!checked) return detail::add_name_context(name, checked);
    return values;
  }

  /// Returns the last run's output `name` as a tensor that the runner owns, or null.
  const TF_Tensor* fetched(std::string_view name) const noexcept {
    const std::size_t i = outputs_.find(name);
    return i < outputs_.size() ? outputs_.bindings[i].fetched : nullptr;
  }

  /// TensorFlow's status for the last run, with its code and its untruncated message.
  const TF_Status* session_status() const noexcept { return status_.get(); }

 private:
  struct feedback_edge {
    std::size_t output_index;
    std::size_t input_index;
  };

  template <class Source>
  status bind_input(std::string_view name, const Source& source, input_options options) {
    const auto add_context = [&](const status& bound) {
      return bound ? status{} : detail::add_name_context(name, bound);
    };
    if (const std::size_t i = inputs_.find(name); i < inputs_.size())
      return add_context(inputs_.bindings[i].bind(source, options));
    const result<TF_Output> endpoint = detail::find_tensor(graph_, detail::tensor_name(name));
    if (!endpoint) return add_context(endpoint.error());
    detail::input_binding binding(TF_OperationOutputType(*endpoint), get_declared_shape(*endpoint));
    TENSORSPAN_TRY(add_context(binding.bind(source, options)));
    inputs_.add(*endpoint, std::move(binding));
    return {};
  }

  /// Returns nullopt if the graph does not declare the rank.
  std::optional<std::vector<index_type>> get_declared_shape(TF_Output endpoint) const {
    const detail::owned_status tf_status(TF_NewStatus());
    const int rank = TF_GraphGetTensorNumDims(graph_, endpoint, tf_status.get());
    if (rank < 0) return std::nullopt;
    std::vector<index_type> shape(static_cast<std::size_t>(rank), any_extent);
    TF_GraphGetTensorShape(graph_, endpoint, shape.data(), rank, tf_status.get());
    return shape;
  }

  status bind_output(std::string_view name, const detail::output_destination& target) {
    if (const std::size_t i = outputs_.find(name); i < outputs_.size()) {
      outputs_.bindings[i].target = target;
      return {};
    }
    const result<TF_Output> endpoint = detail::find_tensor(graph_, detail::tensor_name(name));
    if (!endpoint) return detail::add_name_context(name, endpoint.error());
    outputs_.add(*endpoint, {target});
    return {};
  }

  /// Whether the destination of one of the first `count` outputs overlaps `range`.
  bool overlaps_destinations(detail::address_range range, std::size_t count) const noexcept {
    for (std::size_t i = 0; i < count; ++i) {
      if (outputs_.bindings[i].target.get_address_range().overlaps(range)) return true;
    }
    return false;
  }

  bool is_fetched_tensor(const TF_Tensor* object) const noexcept {
    for (const detail::output_binding& binding : outputs_.bindings) {
      if (binding.fetched == object) return true;
    }
    return false;
  }

  /// Whether `range` overlaps a tensor that the next run releases.
  bool overlaps_fetched_outputs(detail::address_range range) const noexcept {
    for (const detail::output_binding& binding : outputs_.bindings) {
      if (detail::address_range(binding.fetched).overlaps(range)) return true;
    }
    return false;
  }

  status prepare_inputs() noexcept {
    if (session_ == nullptr) return status::failure(errc::invalid_data, "the TF_Session is null");
    for (std::size_t i = 1; i < outputs_.size(); ++i) {
      if (overlaps_destinations(outputs_.bindings[i].target.get_address_range(), i))
        return outputs_.add_error_context(
            i, status::failure(errc::overlap, "it shares its destination with another output"));
    }
    const auto is_stable = [&](detail::address_range range) {
      return !overlaps_destinations(range, outputs_.size()) && !overlaps_fetched_outputs(range);
    };
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const status prepared = inputs_.bindings[i].prepare(inputs_.values[i], allowed_, is_stable);
      if (!prepared) return inputs_.add_error_context(i, prepared);
    }
    return {};
  }

  /// Called before the session runs, so that TensorFlow can reuse the outputs' memory.
  void release_outputs() noexcept {
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      outputs_.bindings[i].owner.reset();
      // A failed TF_SessionRun may leave its array as it was, or partly filled.
      outputs_.bindings[i].fetched = outputs_.values[i] = nullptr;
    }
    for (detail::input_binding& binding : inputs_.bindings) binding.release_stale_state();
  }

  status run_session() noexcept {
    TF_SessionRun(session_, nullptr, inputs_.endpoints.data(), inputs_.values.data(),
                  static_cast<int>(inputs_.size()), outputs_.endpoints.data(),
                  outputs_.values.data(), static_cast<int>(outputs_.size()), targets_.data(),
                  static_cast<int>(targets_.size()), nullptr, status_.get());
    const bool succeeded = TF_GetCode(status_.get()) == TF_OK;
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      outputs_.bindings[i].owner.reset(outputs_.values[i]);
      if (succeeded) outputs_.bindings[i].fetched = outputs_.values[i];
    }
    return detail::to_status(status_.get());
  }

  /// Feeds back all state and writes all outputs, even after an error. Returns the first error.
  status finish_run() noexcept {
    status first_error;
    for (const auto [output_index, input_index] : feedback_edges_) {
      detail::output_binding& binding = outputs_.bindings[output_index];
      const status fed_back =
          inputs_.bindings[input_index].feed_back(binding.owner, binding.fetched, allowed_);
      if (!fed_back && first_error) first_error = inputs_.add_error_context(input_index, fed_back);
    }
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      const detail::output_binding& binding = outputs_.bindings[i];
      const status written = binding.target.write_output(binding.fetched, allowed_);
      if (!written && first_error) first_error = outputs_.add_error_context(i, written);
    }
    return first_error;
  }

  TF_Session* session_;
  TF_Graph* graph_;
  conversions allowed_;
  detail::owned_status status_;
  detail::binding_table<detail::input_binding> inputs_;
  detail::binding_table<detail::output_binding> outputs_;
  std::vector<const TF_Operation*> targets_;
  std::vector<feedback_edge> feedback_edges_;
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::tf
