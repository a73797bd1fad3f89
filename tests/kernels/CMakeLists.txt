# The same tests, against the library built with each supported set of flags.
add_library(kernel_cases OBJECT values_test.cpp layouts_test.cpp nontemporal_test.cpp options_test.cpp)
target_link_libraries(kernel_cases PRIVATE strict Catch2::Catch2)
target_include_directories(kernel_cases PRIVATE ..)

function(add_kernel_test name)
  add_library(${name}_library OBJECT library.cpp)
  target_link_libraries(${name}_library PRIVATE strict)
  target_compile_options(${name}_library PRIVATE -fno-exceptions -fno-rtti ${ARGN})
  add_catch_test(${name} $<TARGET_OBJECTS:${name}_library> $<TARGET_OBJECTS:kernel_cases>)
endfunction()

add_kernel_test(kernels_default)
if(CMAKE_CROSSCOMPILING)
  add_kernel_test(kernels_portable -DTENSORSPAN_GNU=0)
else()
  add_kernel_test(kernels_portable -DTENSORSPAN_GNU=0 -march=native)
  add_kernel_test(kernels_fast_math -O3 -ffast-math -march=native)
endif()
