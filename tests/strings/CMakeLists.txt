add_catch_test(strings_default core_test.cpp)
add_catch_test(strings_portable core_test.cpp)
target_compile_definitions(strings_portable PRIVATE TENSORSPAN_GNU=0)

if(CMAKE_CROSSCOMPILING)
  return()
endif()

add_extension(string_reader extension.cpp)
target_compile_definitions(string_reader PRIVATE Py_LIMITED_API=0x030b0000 PY_SSIZE_T_CLEAN)
target_compile_options(string_reader PRIVATE -fno-exceptions -fno-rtti)
