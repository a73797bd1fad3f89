if(CMAKE_CROSSCOMPILING)
  return()
endif()

# These tests cover interfaces, not speed, so they are built without optimisation.
add_compile_options(-O0)

add_catch_test(interop interop_test.cpp)

list(APPEND CMAKE_PREFIX_PATH ${Python_SITELIB})
find_path(pybind11_headers pybind11/pybind11.h PATHS ${Python_SITELIB}/pybind11/include NO_DEFAULT_PATH REQUIRED)
add_extension(casters_pybind11 casters.cpp)
target_include_directories(casters_pybind11 SYSTEM PRIVATE ${pybind11_headers})

find_package(nanobind CONFIG REQUIRED)
nanobind_add_module(casters_nanobind NOMINSIZE NB_SUPPRESS_WARNINGS casters.cpp)
set_target_properties(nanobind-static PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_definitions(casters_nanobind PRIVATE WITH_NANOBIND)
target_link_libraries(casters_nanobind PRIVATE strict)
set_target_properties(casters_nanobind PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/modules)

# The tests build the examples as a user does. This target only tells clang-tidy their flags.
set(examples ${PROJECT_SOURCE_DIR}/examples)
execute_process(COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/tools/amalgamate.py tensorspan.hpp
                WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} COMMAND_ERROR_IS_FATAL ANY)
file(GLOB modules ${examples}/bindings/*/module.cpp)
add_library(adoption_examples OBJECT EXCLUDE_FROM_ALL ${examples}/cmake/main.cpp ${modules})
target_link_libraries(adoption_examples PRIVATE strict Python::Module nanobind-static)
target_include_directories(adoption_examples SYSTEM PRIVATE ${pybind11_headers} ${CMAKE_CURRENT_BINARY_DIR})
