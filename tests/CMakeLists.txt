find_package(Catch2 3 REQUIRED)
option(UNITY_TESTS "Build a suite as one translation unit, which compiles the kernels once" ON)
add_subdirectories()
