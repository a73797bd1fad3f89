// The runner adds no heap allocation to those of TensorFlow.
#include <array>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>

#include "realtime/counting_allocator.hpp"
#include "session.hpp"

namespace {

/// Counts the heap calls of 100 steps, after 10 warm-up steps. The presets run all ops on this
/// thread.
template <class Step>
heap_calls count_warm_heap_calls(Step step) {
  bool succeeded = true;
  heap_calls before{};
  for (std::size_t i = 0; i < 110; ++i) {
    if (i == 10) before = get_thread_heap_calls();
    succeeded &= static_cast<bool>(step(i));
  }
  const heap_calls cost = get_thread_heap_calls() - before;
  REQUIRE(succeeded);
  return cost;
}

/// Counts the heap calls of 100 direct TF_SessionRun calls that reuse their inputs.
heap_calls count_baseline_heap_calls(TF_Session* session, const std::vector<TF_Output>& inputs,
                                     const std::vector<TF_Tensor*>& values, TF_Output output,
                                     const TF_Operation* target = nullptr) {
  const tf::detail::owned_status status(TF_NewStatus());
  const heap_calls cost = count_warm_heap_calls([&](std::size_t) {
    TF_Tensor* fetched = nullptr;
    TF_SessionRun(session, nullptr, inputs.data(), values.data(), static_cast<int>(inputs.size()),
                  &output, &fetched, 1, &target, target != nullptr, nullptr, status.get());
    TF_DeleteTensor(fetched);
    return TF_GetCode(status.get()) == TF_OK;
  });
  REQUIRE(cost.allocations >= 100);
  return cost;
}

}  // namespace

TEST_CASE("a warm run of a SavedModel allocates no more than a bare TF_SessionRun") {
  const auto model = tf::saved_model::load(
      MODELS "/dense", GENERATE(tf::preset::calling_thread, tf::preset::single_threaded));
  REQUIRE_OK(model);
  std::array<float, 512> x{}, y{};
  const tf::tensor reused = tf::copy(*ts::make_view(x.data(), {1, 512})).value();
  const auto find_output = [&](const char* name) {
    return TF_Output{TF_GraphOperationByName(model->graph(), name), 0};
  };
  tf::runner runner(model->session(), model->graph(), tf::converting_to<>);
  REQUIRE_OK(runner.input("serving_default_x", std::span{x}));
  REQUIRE_OK(runner.output("StatefulPartitionedCall", y));
  const heap_calls baseline =
      count_baseline_heap_calls(model->session(), {find_output("serving_default_x")},
                                {reused.get()}, find_output("StatefulPartitionedCall"));
  CHECK(count_warm_heap_calls([&](std::size_t) { return runner.run(); }).allocations ==
        baseline.allocations);
}

TEST_CASE("no kind of binding makes a warm run allocate") {
  const test_session model;
  alignas(64) std::array<float, 40> data{};
  std::array<double, 2> doubles{};
  const std::span<float> a = std::span{data}.first(2);
  const tf::tensor input_tensor = tf::copy(a).value(), output_tensor = tf::copy(a).value();
  tf::runner runner = model.runner();
  REQUIRE_OK(runner.input("a", a));
  REQUIRE_OK(runner.input("b", input_tensor.get()));
  std::string output = "sum";
  const TF_Operation* target = nullptr;
  bool rebinds = false;
  tf::tensor baseline_b = tf::copy(a).value();

  SECTION("borrowed") {
    REQUIRE_OK(runner.input("a", a, {.borrow = true}));
    REQUIRE_OK(runner.output("sum"));
  }
  SECTION("misaligned, into a tensor") {
    REQUIRE_OK(runner.input("a", std::span(&data[1], 2), {.borrow = true}));
    REQUIRE_OK(runner.output("sum", output_tensor.get()));
  }
  SECTION("converted") {
    REQUIRE_OK(runner.input("a", std::span{doubles}));
    REQUIRE_OK(runner.output("sum", doubles));
  }
  SECTION("viewed, and aliasing its input") { REQUIRE_OK(runner.output(output = "same_a")); }
  SECTION("fed back") {
    REQUIRE_OK(runner.feed_back("sum", "b"));
    baseline_b = model.fetch("constant");  // TensorFlow allocates once less for a tensor of its own
  }
  SECTION("fed back by copy") { REQUIRE_OK(runner.feed_back(output = "same_b", "b")); }
  SECTION("bound to other memory and lengths each time") { output = "same_a", rebinds = true; }
  SECTION("retained by variables") {
    tf::runner setup = model.runner();
    REQUIRE_OK(setup.target("initialize"));
    REQUIRE_OK(setup.run());
    REQUIRE_OK(runner.target("shift"));
    REQUIRE_OK(runner.output(output = "delayed"));
    target = model["shift"].oper;
  }

  const heap_calls baseline =
      count_baseline_heap_calls(model.session.get(), {model["a"], model["b"]},
                                {input_tensor.get(), baseline_b.get()}, model[output], target);
  const heap_calls actual = count_warm_heap_calls([&](std::size_t i) {
    if (rebinds) {
      const std::span<float> part(&data[i % 7], 5 - i % 5);
      TENSORSPAN_TRY(runner.input("a", part));
      TENSORSPAN_TRY(runner.output(output, part));
    }
    return runner.run();
  });
  CHECK(actual.allocations == baseline.allocations);
}

TEST_CASE("no path leaks") {
  const test_session model;
  const heap_calls cost = count_warm_heap_calls([&](std::size_t) {
    tf::runner runner = model.runner();
    alignas(64) std::array<float, 2> a{0.5, 2};
    std::array<int, 2> integers{};
    bool expected = runner.input("a", std::span{a}, {.borrow = true}) &&
                    runner.input("b", std::span{a}) && runner.feed_back("checked_sum", "b") &&
                    runner.output("same_a") && runner.run() && runner.run();
    expected &= !runner.output("absent") && !runner.input("scalar", std::span{a});
    expected &= runner.output("same_a", integers) && !runner.run();  // an output does not fit
    expected &= runner.feed_back("same_a", "a") && !runner.run();    // the same, with state
    runner.reset_state();
    a[0] = NAN;
    expected &= !runner.run();                                         // the session fails
    expected &= runner.input("pairs", std::span{a}) && !runner.run();  // an input does not fit
    return expected && !tf::copy<int>(std::span{a}) && tf::borrow(std::span{a});
  });
  CHECK(cost.allocations == cost.frees);
}
