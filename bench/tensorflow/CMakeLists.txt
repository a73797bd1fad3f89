if(NOT TARGET libtensorflow_conda)
  return()
endif()

add_executable(bench_tensorflow_runs runs.cpp)
target_link_libraries(bench_tensorflow_runs PRIVATE strict benchmark::benchmark libtensorflow_conda)

add_executable(bench_tensorflow_callback callback.cpp)
target_link_libraries(bench_tensorflow_callback PRIVATE strict libtensorflow_conda)

add_custom_target(bench_tensorflow DEPENDS bench_tensorflow_runs bench_tensorflow_callback tensorflow_models)
