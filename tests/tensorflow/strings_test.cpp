#include <random>
#include <tensorspan/tensorflow/strings.hpp>

#include "realtime/counting_allocator.hpp"
#include "session.hpp"

using texts = std::vector<std::string>;

namespace {

texts get_strings(const TF_Tensor* tensor) {
  const ts::strings_view view = tf::view_strings(tensor).value();
  texts strings;
  for (std::size_t i = 0; i < view.size(); ++i) strings.emplace_back(view.at(i).value());
  return strings;
}

}  // namespace

TEST_CASE("strings of any length and bytes pass through a graph") {
  std::mt19937 random(1);
  texts text, exclaimed;
  std::vector<int> lengths(300), expected_lengths;
  for (std::size_t i = 0; i < 300; ++i) {
    std::string next(i % 50, '\0');
    for (char& byte : next) byte = static_cast<char>(random() % 3 == 0 ? 0 : random());
    text.push_back(next);
    exclaimed.push_back(next + "!");
    expected_lengths.push_back(static_cast<int>(next.size()));
  }
  const tf::tensor input = tf::copy_strings(std::span{text}).value();
  const test_session model;
  tf::runner runner = model.runner();
  REQUIRE_OK(runner.input("text", input.get()));
  REQUIRE_OK(runner.output("lengths", lengths));
  REQUIRE_OK(runner.feed_back("exclaimed", "text"));
  REQUIRE_OK(runner.run());
  CHECK(lengths == expected_lengths);
  CHECK(get_strings(runner.fetched("exclaimed")) == exclaimed);
  REQUIRE_OK(runner.run());
  CHECK(get_strings(runner.fetched("exclaimed")).back() == text.back() + "!!");
}

TEST_CASE("code points become the UTF-8 that Python's TensorFlow holds") {
  const char32_t padded[2][2][3] = {{{U'a'}, {U'é', U'€'}}, {{}, {U'😀', U'x', U'y'}}};
  const tf::tensor created =
      tf::copy_strings(ts::strings_view::of_padded_utf32({padded, 12, {2, 2}}).value()).value();
  const tf::tensor reference = test_session().fetch("expected/text");
  CHECK(get_shape(created.get()) == get_shape(reference.get()));
  CHECK(get_strings(created.get()) == get_strings(reference.get()));
  CHECK(get_strings(reference.get())[1] == "é€");
}

TEST_CASE("a TF_TString view of external memory is dereferenced") {
  const tf::tensor created = tf::copy_strings(std::span<const std::string>(texts(1))).value();
  const char outside[] = "outside";
  TF_StringAssignView(static_cast<TF_TString*>(TF_TensorData(created.get())), outside, 3);
  CHECK(tf::view_strings(created.get())->at(0)->data() == +outside);
  CHECK(get_strings(created.get()) == texts{"out"});
}

TEST_CASE("string views check the type and the buffer") {
  CHECK(get_message(tf::view_strings(allocate_tensor(TF_FLOAT, {1}, 4).get())) ==
        "expected TF_STRING, got TF_DataType 1");
  const tf::tensor empty = tf::copy_strings({}).value();
  CHECK(get_strings(empty.get()).empty());
  const std::int64_t longer = 2, shorter = 0;
  TF_SetShape(empty.get(), &longer, 1);
  CHECK(tf::view_strings(empty.get()).error().code() == ts::errc::invalid_data);
  TF_SetShape(empty.get(), &shorter, 1);
}

TEST_CASE("string tensors do not leak, even when a late string is invalid") {
  const std::string long_text(100, 'x');
  const char* items[] = {long_text.c_str(), long_text.c_str(), nullptr};
  const auto copy_first = [&](std::int64_t count) {
    return tf::copy_strings(
        *ts::strings_view::of_items({&items, sizeof(char*), {count}}, [](const void* item) {
          const char* text = *static_cast<const char* const*>(item);
          return text != nullptr ? ts::string_element::of(text)
                                 : ts::string_element::fault(ts::string_form::missing, "null");
        }));
  };
  REQUIRE_OK(copy_first(2));
  const heap_calls before = get_thread_heap_calls();
  const bool copied = copy_first(2).has_value();
  const ts::errc error_code = copy_first(3).error().code();
  const heap_calls cost = get_thread_heap_calls() - before;
  CHECK(copied);
  CHECK(error_code == ts::errc::missing_value);
  CHECK(cost.allocations == cost.frees);
}

TEST_CASE("a string tensor's characters are freed by its last owner") {
  const texts text(8, std::string(100, 'x'));
  const test_session model;
  heap_calls before{};
  bool succeeded = true;
  for (int round = 0; round < 4; ++round) {
    if (round == 2) before = get_thread_heap_calls();
    tf::runner runner = model.runner();
    const tf::tensor input = tf::copy_strings(std::span{text}).value();
    succeeded &= runner.input("text", input.get()) && runner.target("keep_text") && runner.run();
  }
  const heap_calls cost = get_thread_heap_calls() - before;
  CHECK(succeeded);
  CHECK(cost.allocations == cost.frees);
}
