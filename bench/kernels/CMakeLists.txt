add_executable(bench_kernels kernels.cpp)
target_link_libraries(bench_kernels PRIVATE strict benchmark::benchmark)
