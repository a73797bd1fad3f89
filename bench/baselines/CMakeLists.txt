# tensorspan and the baseline libraries as Python extensions, each in a release build.
function(get_python_output variable code)
  execute_process(COMMAND ${Python_EXECUTABLE} -c "${code}" OUTPUT_VARIABLE output
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(${variable} ${output} PARENT_SCOPE)
endfunction()
get_python_output(numpy_include "import numpy; print(numpy.get_include())")
get_python_output(pybind11_include "import pybind11; print(pybind11.get_include())")
get_python_output(nanobind_DIR "import nanobind; print(nanobind.cmake_dir())")
find_package(nanobind CONFIG REQUIRED)
add_compile_definitions(NDEBUG)

add_extension(subject subject.cpp)
target_compile_definitions(subject PRIVATE MODULE_INIT=PyInit_subject)

add_extension(baseline_numpy baseline_numpy.cpp)
target_include_directories(baseline_numpy SYSTEM PRIVATE ${numpy_include})

add_extension(baseline_pybind11 baseline_pybind11.cpp)
target_include_directories(baseline_pybind11 SYSTEM PRIVATE ${pybind11_include})
target_compile_options(baseline_pybind11 PRIVATE -fvisibility=hidden)

# A separate nanobind runtime, since the tests build nanobind-static without optimisation.
nanobind_build_library(nanobind-static-release AS_SYSINCLUDE)
add_extension(baseline_nanobind baseline_nanobind.cpp)
target_link_libraries(baseline_nanobind PRIVATE nanobind-static-release)
target_compile_options(baseline_nanobind PRIVATE -fvisibility=hidden -fno-stack-protector)

add_extension(plain_copy plain_copy.cpp)
add_custom_target(baselines DEPENDS subject baseline_numpy baseline_pybind11 baseline_nanobind plain_copy)

add_extension(subject_pybind11 subject_caster.cpp)
target_include_directories(subject_pybind11 SYSTEM PRIVATE ${pybind11_include})
target_compile_options(subject_pybind11 PRIVATE -fvisibility=hidden)
add_extension(subject_nanobind subject_caster.cpp)
target_link_libraries(subject_nanobind PRIVATE nanobind-static-release)
target_compile_options(subject_nanobind PRIVATE -DWITH_NANOBIND -fvisibility=hidden -fno-stack-protector)
add_custom_target(subject_casters DEPENDS subject_pybind11 subject_nanobind)

# The same source with Annoy's flags, and with Clang.
add_extension(subject_annoy subject.cpp)
target_compile_definitions(subject_annoy PRIVATE MODULE_INIT=PyInit_subject_annoy)
target_compile_options(subject_annoy PRIVATE -O3 -ffast-math -fno-associative-math -march=native)

set(subject_clang ${PROJECT_BINARY_DIR}/modules/subject_clang.so)
add_custom_command(OUTPUT ${subject_clang} DEPENDS subject.cpp DEPFILE subject_clang.d
  COMMAND ${PROJECT_SOURCE_DIR}/.env/compilers/bin/clang++ -std=c++20 -O2 -DNDEBUG -fPIC -shared -DMODULE_INIT=PyInit_subject_clang -MD -MF subject_clang.d
          -I${PROJECT_SOURCE_DIR}/include -I${Python_INCLUDE_DIRS} ${CMAKE_CURRENT_SOURCE_DIR}/subject.cpp -o ${subject_clang})
add_custom_target(subject_variants DEPENDS subject_annoy ${subject_clang})
