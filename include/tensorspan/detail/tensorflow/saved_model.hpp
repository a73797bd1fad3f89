// A session and its graph, loaded from a SavedModel.
#pragma once

#include <memory>
#include <string_view>

#include "presets.hpp"
#include "types.hpp"

namespace tensorspan::inline TENSORSPAN_ABI::tf {

/// Owns the session and graph from TF_LoadSessionFromSavedModel. A runner accepts any other session
/// too.
class saved_model {
 public:
  /// `config` is a serialized ConfigProto, and `tag` selects one of the model's graphs.
  static result<saved_model> load(const char* folder, std::string_view config = {},
                                  const char* tag = "serve") noexcept {
    if (folder == nullptr || tag == nullptr)
      return status::failure(errc::invalid_data, "the SavedModel's folder or tag is null");
    const std::unique_ptr<TF_SessionOptions, detail::deleter> options(TF_NewSessionOptions());
    TENSORSPAN_TRY(configure(options.get(), config));
    saved_model model;
    const detail::owned_status tf_status(TF_NewStatus());
    model.session_.reset(TF_LoadSessionFromSavedModel(options.get(), nullptr, folder, &tag, 1,
                                                      model.graph(), nullptr, tf_status.get()));
    TENSORSPAN_TRY(detail::to_status(tf_status.get()));
    return model;
  }

  TF_Session* session() const noexcept { return session_.get(); }
  TF_Graph* graph() const noexcept { return graph_.get(); }

 private:
  saved_model() = default;

  // TensorFlow retains a graph until its last session is deleted, so the order is irrelevant.
  std::unique_ptr<TF_Graph, detail::deleter> graph_{TF_NewGraph()};
  std::unique_ptr<TF_Session, detail::deleter> session_;
};

}  // namespace tensorspan::inline TENSORSPAN_ABI::tf
