// A session over one of make_cases.py's graphs, and direct C API calls that serve as the reference.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fstream>
#include <iterator>
#include <memory>
#include <string>
#include <tensorspan/tensorflow.hpp>
#include <vector>

namespace ts = tensorspan;
namespace tf = ts::tf;

#define REQUIRE_OK(...) REQUIRE_THAT(get_message(__VA_ARGS__), Catch::Matchers::Equals(""))

template <class Outcome>
std::string get_message(const Outcome& outcome) {
  return outcome ? "" : outcome.error().message();
}

template <class T>
std::vector<T> get_values(const TF_Tensor* tensor) {
  REQUIRE(tensor != nullptr);
  const auto* data = static_cast<const T*>(TF_TensorData(tensor));
  return {data, data + TF_TensorElementCount(tensor)};
}

inline std::vector<std::int64_t> get_shape(const TF_Tensor* tensor) {
  std::vector<std::int64_t> shape(static_cast<std::size_t>(TF_NumDims(tensor)));
  for (int axis = 0; std::int64_t& extent : shape) extent = TF_Dim(tensor, axis++);
  return shape;
}

inline tf::tensor allocate_tensor(TF_DataType type, const std::vector<std::int64_t>& shape,
                                  std::size_t bytes) {
  return tf::tensor(TF_AllocateTensor(type, shape.data(), static_cast<int>(shape.size()), bytes));
}

class test_session {
 public:
  explicit test_session(const std::string& file = "cases.pb",
                        std::string_view config = tf::preset::single_threaded) {
    std::ifstream stream(MODELS "/" + file, std::ios::binary);
    const std::string bytes{std::istreambuf_iterator<char>(stream), {}};
    REQUIRE_FALSE(bytes.empty());
    const TF_Buffer buffer{bytes.data(), bytes.size(), nullptr};
    TF_ImportGraphDefOptions* import = TF_NewImportGraphDefOptions();
    TF_GraphImportGraphDef(graph.get(), &buffer, import, status.get());
    TF_DeleteImportGraphDefOptions(import);
    require_ok();
    const owned<TF_SessionOptions> options(TF_NewSessionOptions());
    REQUIRE_OK(tf::configure(options.get(), config));
    session.reset(TF_NewSession(graph.get(), options.get(), status.get()));
    require_ok();
  }

  tf::runner runner() const { return {session.get(), graph.get(), tf::converting_to<float, int>}; }

  TF_Output operator[](const std::string& name) const {
    return {TF_GraphOperationByName(graph.get(), name.c_str()), 0};
  }

  tf::tensor fetch(const std::string& name) const {
    const TF_Output output = (*this)[name];
    REQUIRE(output.oper != nullptr);
    TF_Tensor* value = nullptr;
    TF_SessionRun(session.get(), nullptr, nullptr, nullptr, 0, &output, &value, 1, nullptr, 0,
                  nullptr, status.get());
    require_ok();
    return tf::tensor(value);
  }

  template <class T>
  using owned = std::unique_ptr<T, tf::detail::deleter>;

  owned<TF_Status> status{TF_NewStatus()};
  owned<TF_Graph> graph{TF_NewGraph()};
  owned<TF_Session> session;

 private:
  void require_ok() const { REQUIRE(std::string(TF_Message(status.get())).empty()); }
};
