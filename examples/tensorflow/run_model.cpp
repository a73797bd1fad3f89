// Loads a SavedModel and runs it into a fixed buffer: run_model DIRECTORY/dense
#include <array>
#include <cstdio>
#include <tensorspan/tensorflow.hpp>

namespace ts = tensorspan;

int main(int argc, char** argv) {
  if (argc != 2) return std::fputs("usage: run_model MODEL\n", stderr), 2;
  const auto model = ts::tf::saved_model::load(argv[1], ts::tf::preset::single_threaded);
  if (!model) return std::fprintf(stderr, "%s\n", model.error().message()), 1;

  std::array<float, 512> x{}, y{};
  ts::tf::runner runner(model->session(), model->graph(), ts::tf::converting_to<float>);
  ts::status s = runner.input("serving_default_x", std::span{x});
  if (s) s = runner.output("StatefulPartitionedCall", y);

  for (int step = 0; s && step < 3; ++step) {
    x.fill(static_cast<float>(step));
    s = runner.run();
    if (s) std::printf("%.9g %.9g %.9g\n", y[0], y[1], y[511]);
  }
  if (!s) return std::fprintf(stderr, "%s\n", s.message()), 1;
}
