# Build settings for the tests and benchmarks. None of them propagates to a consumer.
# The portable tests also build as C++20, to verify the headers with older compilers.
if(NOT CMAKE_CXX_STANDARD EQUAL 20 AND CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "The tests need GCC 16. To install the headers alone, pass -DBUILD_TESTING=OFF.")
endif()
set(CMAKE_CXX_STANDARD 23 CACHE STRING "The standard for the tests and benchmarks")
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_library(strict INTERFACE)
target_link_libraries(strict INTERFACE tensorspan::tensorspan)
target_compile_options(strict INTERFACE -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror)

# A Catch2 executable, run by ctest.
function(add_catch_test name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE strict Catch2::Catch2WithMain)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  add_test(NAME ${name} COMMAND ${name})
endfunction()

# A Python extension, placed where pytest and the benchmarks import it from.
function(add_extension name)
  Python_add_library(${name} MODULE WITH_SOABI ${ARGN})
  target_link_libraries(${name} PRIVATE strict)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/modules)
endfunction()

# Adds each direct subdirectory that has a CMakeLists.txt.
macro(add_subdirectories)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH directory)
    add_subdirectory(${directory})
  endforeach()
endmacro()

# A cross build has only the tests that need neither Python nor TensorFlow.
find_package(Python REQUIRED COMPONENTS Interpreter)
if(NOT CMAKE_CROSSCOMPILING)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
endif()
