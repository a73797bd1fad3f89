// A runner constructed without a list of conversions.
#include <array>

#include "session.hpp"

TEST_CASE("by default a runner converts into every type that can be a destination") {
  const test_session model("types.pb");
  const std::array<std::int16_t, 3> input{1, 0, 1};
  for (int code = 0; code <= static_cast<int>(ts::dtype::complex128); ++code) {
    const auto type = static_cast<ts::dtype>(code);
    const std::string name = ts::name_of(type);
    tf::runner runner(model.session.get(), model.graph.get());
    const tf::tensor output = allocate_tensor(TF_COMPLEX128, {3}, 48);
    REQUIRE_OK(runner.input("in/" + name, std::span{input}));
    REQUIRE_OK(runner.output("out/" + name, output.get()));
    REQUIRE_OK(runner.run());
    CHECK(runner.view("out/" + name)->type() == type);
    CHECK(get_values<std::array<double, 2>>(output.get()) ==
          std::vector<std::array<double, 2>>{{1, 0}, {0, 0}, {1, 0}});
  }

  tf::runner runner(model.session.get(), model.graph.get());
  REQUIRE_OK(runner.input("in/int4", std::span{input}));
  CHECK(get_message(runner.run()) ==
        "'in/int4:0': cannot convert int16 to int4, which is copied only from itself");
}
