#include <array>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <numeric>
#include <random>

#include "session.hpp"

using floats = std::vector<float>;
using shape = std::vector<std::int64_t>;
using pair = std::array<float, 2>;

TEST_CASE("a SavedModel returns Python's results under every configuration") {
  const test_session reference("types.pb");
  const floats x = get_values<float>(reference.fetch("dense_x").get());
  const floats expected = get_values<float>(reference.fetch("expected/dense_y").get());
  const std::string_view config =
      GENERATE(std::string_view{}, tf::preset::calling_thread, tf::preset::single_threaded);
  const auto model = tf::saved_model::load(MODELS "/dense", config);
  REQUIRE_OK(model);
  tf::runner runner(model->session(), model->graph(), tf::converting_to<>);
  floats y(expected.size());
  REQUIRE_OK(runner.input("serving_default_x:0", std::span{x}));
  REQUIRE_OK(runner.output("StatefulPartitionedCall", y));
  REQUIRE_OK(runner.run());
  REQUIRE_OK(runner.view("StatefulPartitionedCall:0")->expect_shape({3, 512}));
  // Builds of TensorFlow sum in different orders.
  std::size_t close_count = 0;
  for (std::size_t i = 0; i < y.size(); ++i) close_count += std::abs(y[i] - expected[i]) < 2e-5F;
  CHECK(close_count == 3 * 512);
}

TEST_CASE("loading reports TensorFlow's errors") {
  CHECK(get_message(tf::saved_model::load(MODELS "/absent")).find("Could not find SavedModel") !=
        std::string::npos);
  CHECK_FALSE(tf::saved_model::load(MODELS "/dense", {}, "no such tag"));
  CHECK(get_message(tf::saved_model::load(MODELS "/dense", "\xff")) == "Unparseable ConfigProto");
}

TEST_CASE("outputs are written to spans or the caller's tensors, or are viewed") {
  const test_session model("cases.pb", GENERATE(std::string_view{}, tf::preset::single_threaded));
  tf::runner runner = model.runner();
  std::array<double, 4> a{1, 2, 3, 4};
  const tf::tensor b = tf::copy<int>(std::span{a}).value();
  std::array<int, 4> sum{};
  alignas(64) pair wrapped{};
  const tf::tensor first = tf::borrow(std::span{wrapped}).value();
  const tf::tensor wide = allocate_tensor(TF_FLOAT, {2, 2}, 16);
  REQUIRE_OK(runner.input("a", std::span{a}));
  REQUIRE_OK(runner.input("b", b.get()));
  REQUIRE_OK(runner.output("sum", sum));
  REQUIRE_OK(runner.output("wide_sum", wide.get()));
  REQUIRE_OK(runner.output("halves:0", first.get()));
  REQUIRE_OK(runner.output("halves:1"));
  for (const int step : {1, 10}) {
    a[0] = a[3] = step;
    REQUIRE_OK(runner.run());
    CHECK(sum == std::array{step + 1, 4, 6, step + 4});
    CHECK(get_values<float>(wide.get()) == floats(sum.begin(), sum.end()));
    CHECK(get_shape(wide.get()) == shape{4});
    CHECK(wrapped == pair{static_cast<float>(step), 2});
    CHECK(runner.view("halves:1")->as<const float, 1>().value()[1] == static_cast<float>(step));
  }
}

TEST_CASE("an input is never stale, at any alignment, length or stride") {
  const test_session model;
  tf::runner runner = model.runner();
  REQUIRE_OK(runner.output("same_a"));
  alignas(64) std::array<float, 200> data{};
  std::mt19937 random(1);
  int borrow_count = 0, unrequested_borrow_count = 0;
  for (int round = 0; round < 500; ++round) {
    const std::size_t offset = random() % 3 == 0 ? random() % 17 : 16;
    const std::size_t count = random() % 60, step = 1 + random() % 4 / 3;
    const bool borrow = random() % 4 != 0;
    const auto source = ts::make_view(&data[offset], {static_cast<std::int64_t>(count)},
                                      {static_cast<std::int64_t>(step)});
    REQUIRE_OK(runner.input("a", *source, {.borrow = borrow}));
    for (int run = 0; run < 2; ++run) {
      std::iota(data.begin(), data.end(), static_cast<float>(random() % 1000));
      floats expected(count);
      for (std::size_t i = 0; i < count; ++i) expected[i] = data[offset + i * step];
      REQUIRE_OK(runner.run());
      REQUIRE(get_values<float>(runner.fetched("same_a")) == expected);
      if (runner.view("same_a")->data() == &data[offset])
        ++(borrow ? borrow_count : unrequested_borrow_count);
    }
  }
  CHECK(borrow_count > 100);
  CHECK(unrequested_borrow_count == 0);
}

TEST_CASE("refilling an input does not change a variable that was assigned from it") {
  const test_session model;
  tf::runner setup = model.runner();
  REQUIRE_OK(setup.target("initialize"));
  REQUIRE_OK(setup.run());

  tf::runner runner = model.runner();
  alignas(64) pair x{}, y{};
  const tf::tensor wrapped = tf::borrow(std::span{x}).value();
  REQUIRE_OK(GENERATE(true, false) ? runner.input("a", std::span{x})
                                   : runner.input("a", wrapped.get()));
  REQUIRE_OK(runner.output("delayed", y));
  REQUIRE_OK(runner.target("shift"));
  for (int step = 1; step < 10; ++step) {
    x.fill(static_cast<float>(step));
    REQUIRE_OK(runner.run());
    CHECK(y[0] == static_cast<float>(step > 2 ? step - 2 : 0));
  }
}

TEST_CASE("outputs may be written to the inputs that they alias") {
  const test_session model;
  tf::runner runner = model.runner();
  alignas(64) pair a{1, 2};
  const tf::tensor b = tf::copy(std::span<const float>(floats{3, 4})).value();
  REQUIRE_OK(runner.input("a", std::span{a}, {.borrow = true}));
  REQUIRE_OK(runner.input("b", b.get(), {.borrow = true}));
  REQUIRE_OK(runner.output("same_a", b.get()));
  REQUIRE_OK(runner.output("same_b", a));
  REQUIRE_OK(runner.run());
  CHECK(a == pair{3, 4});
  CHECK(get_values<float>(b.get()) == floats{1, 2});

  REQUIRE_OK(runner.output("same_a", std::span{a}.last(1)));
  CHECK(runner.run().code() == ts::errc::overlap);
  CHECK(a == pair{3, 4});
}

TEST_CASE("an input may be a view of the last output") {
  const test_session model;
  tf::runner runner = model.runner();
  const floats start(100000, 1);
  REQUIRE_OK(runner.input("a", std::span{start}));
  REQUIRE_OK(runner.output("doubled"));
  const bool borrow = GENERATE(false, true);
  for (int step = 0; step < 4; ++step) {
    REQUIRE_OK(runner.run());
    REQUIRE_OK(step % 2 == 0 ? runner.input("a", runner.view("doubled").value(), {.borrow = borrow})
                             : runner.input("a", runner.fetched("doubled"), {.borrow = borrow}));
  }
  CHECK(get_values<float>(runner.fetched("doubled")) == floats(100000, 16));
}

TEST_CASE("an output with a value that does not fit leaves its destination unchanged") {
  const test_session model;
  tf::runner runner = model.runner();
  floats a{1, 2.5};
  std::vector<int> out{9, 9};
  REQUIRE_OK(runner.input("a", std::span{a}));
  REQUIRE_OK(runner.output("positives", out));
  CHECK(runner.run().code() == ts::errc::inexact);
  CHECK(out == std::vector<int>{9, 9});
}

TEST_CASE("output sizes may vary") {
  const test_session model;
  tf::runner runner = model.runner();
  floats a{1, -2, 3}, out{9, 9};
  REQUIRE_OK(runner.input("a", std::span{a}));

  SECTION("into a span that must be filled") {
    REQUIRE_OK(runner.output("positives", out));
    a = {-1, -2, 3};
    CHECK(get_message(runner.run()) == "'positives:0': expected 2 values, got 1");
    CHECK(out == floats{9, 9});
    CHECK(get_values<float>(runner.fetched("positives")) == floats{3});
  }
  SECTION("into the front of a span") {
    REQUIRE_OK(runner.output("positives", out, {.may_be_shorter = true}));
    REQUIRE_OK(runner.run());
    a = {7, -2, -3};
    REQUIRE_OK(runner.run());
    CHECK(out == floats{7, 3});
    CHECK(runner.view("positives")->size() == 1);
    a = {4, 5, 6};
    CHECK(get_message(runner.run()) == "'positives:0': expected 2 values, got 3");
    CHECK(out == floats{7, 3});
  }
  SECTION("into a tensor, which takes the shape") {
    const tf::tensor output_tensor = allocate_tensor(TF_FLOAT, {2}, 8);
    REQUIRE_OK(runner.output("positives", output_tensor.get()));
    a = {-1, -2, -3};
    REQUIRE_OK(runner.run());
    CHECK(get_shape(output_tensor.get()) == shape{0});
    a = {1, -2, 3};
    REQUIRE_OK(runner.run());
    a = {4, 5, 6};
    CHECK(runner.run().code() == ts::errc::size_mismatch);
    CHECK(get_values<float>(output_tensor.get()) == floats{1, 3});
  }
}

TEST_CASE("fed-back state persists between runs") {
  const test_session model("cases.pb", GENERATE(std::string_view{}, tf::preset::single_threaded));
  tf::runner runner = model.runner();
  alignas(64) pair a{1, 2}, initial{10, 20}, out{};
  REQUIRE_OK(runner.input("a", std::span{a}, {.borrow = true}));
  CHECK(get_message(runner.feed_back("sum", "b")) ==
        "'b': bind the input to its initial value first");
  REQUIRE_OK(runner.input("b", std::span{initial}, {.borrow = true}));
  const auto run = [&] { return get_message(runner.run()).empty() ? out : pair{-1, -1}; };

  SECTION("through a failure, until it is reset") {
    const char* sum = GENERATE("checked_sum", "wide_sum");
    REQUIRE_OK(runner.output("checked_sum", out));
    REQUIRE_OK(runner.feed_back(sum, "b"));
    CHECK(run() == pair{11, 22});
    CHECK(run() == pair{12, 24});
    a[0] = NAN;
    CHECK(runner.run().code() == ts::errc::producer_error);
    a[0] = 1;
    CHECK(run() == pair{13, 26});
    runner.reset_state();
    CHECK(get_values<float>(runner.fetched("checked_sum")) == floats{13, 26});
    CHECK(run() == pair{11, 22});
    REQUIRE_OK(runner.input("b", std::span{a}));
    CHECK(run() == pair{2, 4});
    CHECK(initial == pair{10, 20});
  }
  SECTION("when it aliases an input that is then refilled") {
    REQUIRE_OK(runner.output("same_b", out));
    REQUIRE_OK(runner.feed_back("same_a", "b"));
    CHECK(run() == pair{10, 20});
    a = {3, 4};
    CHECK(run() == pair{1, 2});
    CHECK(run() == pair{3, 4});
  }
  SECTION("with two inputs swapped") {
    REQUIRE_OK(runner.output("same_a", out));
    REQUIRE_OK(runner.feed_back("same_a", "b"));
    REQUIRE_OK(runner.feed_back("same_b", "a"));
    for (int step = 0; step < 9; ++step) CHECK(run() == (step % 2 == 0 ? a : initial));
  }
  SECTION("into two inputs") {
    REQUIRE_OK(runner.output("sum", out));
    REQUIRE_OK(runner.feed_back("sum", "a"));
    REQUIRE_OK(runner.feed_back("sum", "b"));
    for (const float sum : {11.0F, 22.0F, 44.0F}) CHECK(run()[0] == sum);
  }
  SECTION("as it grows") {
    REQUIRE_OK(runner.feed_back("appended", "b"));
    REQUIRE_OK(runner.run());
    REQUIRE_OK(runner.run());
    CHECK(get_values<float>(runner.fetched("appended")) == floats{10, 20, 1, 2, 1, 2});
  }
}

TEST_CASE("an input is converted to the graph's shape and type, or reports the mismatch") {
  const test_session model;
  tf::runner runner = model.runner();
  floats data{1, 2, 3, 4, 5, 6};
  const std::span all{data};
  REQUIRE_OK(runner.input("pairs", all));
  REQUIRE_OK(runner.input("scalar", all.last(1)));
  REQUIRE_OK(runner.output("same_pairs"));
  REQUIRE_OK(runner.output("same_scalar"));
  CHECK(get_message(runner.input("pairs", all.first(5))) ==
        "'pairs': expected shape (any, 2), got (5,)");
  CHECK(runner.input("pairs", *ts::make_view(data.data(), {2, 3})).code() ==
        ts::errc::shape_mismatch);
  CHECK(runner.input("scalar", all).code() == ts::errc::shape_mismatch);
  CHECK(runner.input("matrix", all).code() == ts::errc::shape_mismatch);
  CHECK(runner.input("quantized", all).code() == ts::errc::unsupported_type);
  CHECK(runner.input("text", all).code() == ts::errc::unsupported_type);

  REQUIRE_OK(runner.run());
  CHECK(get_shape(runner.fetched("same_pairs")) == shape{3, 2});
  CHECK(get_values<int>(runner.fetched("same_pairs")) == std::vector{1, 2, 3, 4, 5, 6});
  CHECK(get_shape(runner.fetched("same_scalar")).empty());

  data[3] = 4.5;
  CHECK(get_message(runner.run()).starts_with("'pairs:0': 4.5 at index 3 is not a whole number"));
  CHECK(get_message(runner.view("same_pairs")) == "'same_pairs': the last run did not produce it");
  REQUIRE_OK(runner.input("pairs", all, {.policy = ts::cast::saturate}));
  REQUIRE_OK(runner.run());

  tf::runner floats_only(model.session.get(), model.graph.get(), tf::converting_to<float>);
  REQUIRE_OK(floats_only.input("pairs", all));
  CHECK(get_message(floats_only.run()) ==
        "'pairs:0': cannot convert float32 to int32, which converting_to<...> does not list");
}

TEST_CASE("non-numeric tensors pass through") {
  const test_session model;
  tf::runner runner = model.runner();
  const tf::tensor quantized = allocate_tensor(TF_QINT8, {1}, 1);
  *static_cast<char*>(TF_TensorData(quantized.get())) = 7;
  REQUIRE_OK(runner.input("quantized", quantized.get()));
  REQUIRE_OK(runner.feed_back("same_quantized", "quantized"));
  REQUIRE_OK(runner.run());
  REQUIRE_OK(runner.run());
  CHECK(get_values<char>(runner.fetched("same_quantized")) == std::vector<char>{7});
  CHECK(runner.view("same_quantized").error().code() == ts::errc::unsupported_type);
  CHECK(runner.input("quantized", runner.fetched("same_quantized")).code() == ts::errc::overlap);
  CHECK(runner.output("sum", quantized.get()).code() == ts::errc::unsupported_type);
}

TEST_CASE("invalid names are errors") {
  const test_session model;
  tf::runner runner = model.runner();
  CHECK(get_message(runner.output("absent")) ==
        "'absent': the graph has no operation of that name");
  CHECK(get_message(runner.output("halves:2")) ==
        "'halves:2': the operation has no output 2: it has 2");
  using namespace std::string_view_literals;
  for (const auto name :
       {""sv, ":"sv, "a:"sv, "a:-1"sv, "a:0x"sv, "a:99999999999"sv, "a\0b"sv, "shift"sv}) {
    CHECK_FALSE(runner.output(name));
    CHECK_FALSE(runner.input(name, ts::any_view{}));
  }
  CHECK_FALSE(runner.target("absent"));
  CHECK_FALSE(runner.input("a", nullptr));
  CHECK(get_message(runner.view("sum")) == "'sum': it is not bound as an output");
  tf::runner empty(nullptr, nullptr, tf::converting_to<>);
  CHECK_FALSE(empty.output("sum"));
  CHECK_FALSE(empty.run());
}

TEST_CASE("a failed run reports TensorFlow's message, and writes nothing") {
  const test_session model;
  tf::runner runner = model.runner();
  pair a{NAN, 1}, out{9, 9};
  REQUIRE_OK(runner.input("a", std::span{a}));
  REQUIRE_OK(runner.output("checked_sum", out));
  CHECK(get_message(runner.run()).find("feed a value for placeholder tensor 'b'") !=
        std::string::npos);

  REQUIRE_OK(runner.input("b", std::span{a}));
  CHECK(get_message(runner.run()).starts_with("100% long long"));
  CHECK(TF_GetCode(runner.session_status()) == TF_INVALID_ARGUMENT);
  CHECK(std::string(TF_Message(runner.session_status())).find("long end") != std::string::npos);
  CHECK(out[1] == 9);

  a[0] = 0;
  REQUIRE_OK(runner.run());
  CHECK(TF_GetCode(runner.session_status()) == TF_OK);
  TF_CloseSession(model.session.get(), model.status.get());
  CHECK(get_message(runner.run()) == "Session has been closed.");
  CHECK(runner.fetched("checked_sum") == nullptr);
}

TEST_CASE("bindings scale, select and pad, and write to strided memory") {
  const test_session model;
  tf::runner runner = model.runner();
  const std::array<std::uint8_t, 3> column{1, 2, 3};
  const std::array<int, 2> ids{2, 0};
  const pair scales{1, 10};
  floats canvas(4);
  REQUIRE_OK(runner.input("pairs", *ts::make_view(column.data(), {3, 1}),
                          {.offset = 1, .pad = -1, .indices = ids}));
  REQUIRE_OK(runner.output("same_pairs", *ts::make_view(canvas.data(), {2, 2}, {1, 2}),
                           {.scale = scales}));
  REQUIRE_OK(runner.run());
  CHECK(canvas == floats{4, 2, -10, -10});
}

TEST_CASE("a quantized tensor is read only with a scale") {
  const tf::tensor codes = allocate_tensor(TF_QINT8, {2}, 2);
  std::memcpy(TF_TensorData(codes.get()), "\x04\xfe", 2);
  floats values(2);
  CHECK_FALSE(tf::copy_into(codes.get(), values));
  REQUIRE_OK(tf::copy_into(codes.get(), values, {.scale = 0.5}));
  CHECK(values == floats{2, -1});

  const test_session model;
  tf::runner runner = model.runner();
  REQUIRE_OK(runner.input("quantized", codes.get()));
  REQUIRE_OK(runner.output("same_quantized", values, {.scale = 2}));
  REQUIRE_OK(runner.run());
  CHECK(values == floats{8, -4});
}
