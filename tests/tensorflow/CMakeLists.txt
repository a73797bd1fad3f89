if(CMAKE_CROSSCOMPILING)
  return()
endif()

# TensorFlow has two distributions: conda-forge's C library, and the libraries inside PyPI's wheel.
set(main_python ${PROJECT_SOURCE_DIR}/.env/main/bin/python)
set(conda ${PROJECT_SOURCE_DIR}/.env/libtensorflow)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tools/environments/libtensorflow.txt)
execute_process(COMMAND ${main_python} -c "import environment; environment.ensure_environment('libtensorflow')"
                WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tools COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND ${main_python} -c "import sysconfig; print(sysconfig.get_path('platlib'), end='/tensorflow')"
                OUTPUT_VARIABLE wheel COMMAND_ERROR_IS_FATAL ANY)

add_library(libtensorflow_conda INTERFACE)
target_include_directories(libtensorflow_conda SYSTEM INTERFACE ${conda}/include)
target_link_libraries(libtensorflow_conda INTERFACE ${conda}/lib/libtensorflow.so ${conda}/lib/libtensorflow_framework.so)

add_library(libtensorflow_wheel INTERFACE)
target_include_directories(libtensorflow_wheel SYSTEM INTERFACE ${wheel}/include)
target_link_libraries(libtensorflow_wheel INTERFACE ${wheel}/libtensorflow_cc.so.2 ${wheel}/libtensorflow_framework.so.2)

# Python's TensorFlow generates the models and the expected results.
set(examples ${PROJECT_SOURCE_DIR}/examples/tensorflow)
set(models ${PROJECT_BINARY_DIR}/models)
add_custom_command(OUTPUT ${models}/cases.pb
  COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${examples} TF_CPP_MIN_LOG_LEVEL=2
          ${main_python} ${CMAKE_CURRENT_SOURCE_DIR}/make_cases.py ${models}
  DEPENDS make_cases.py ${examples}/make_models.py)
add_custom_target(tensorflow_models DEPENDS ${models}/cases.pb)

# Compiled once and run against both, since the C ABI is the same.
add_library(tensorflow_cases OBJECT tensor_test.cpp runner_test.cpp heap_test.cpp strings_test.cpp every_type_test.cpp)
set_target_properties(tensorflow_cases PROPERTIES UNITY_BUILD ${UNITY_TESTS})
target_link_libraries(tensorflow_cases PRIVATE strict Catch2::Catch2 $<COMPILE_ONLY:libtensorflow_conda>)
target_include_directories(tensorflow_cases PRIVATE ..)
target_compile_definitions(tensorflow_cases PRIVATE MODELS="${models}")
# Optimising the kernels for every type is slow, and tests/kernels already does.
set_source_files_properties(every_type_test.cpp PROPERTIES COMPILE_OPTIONS -O0)
foreach(source conda wheel)
  add_catch_test(tensorflow_${source})
  target_link_libraries(tensorflow_${source} PRIVATE tensorflow_cases counting_allocator libtensorflow_${source})
  add_dependencies(tensorflow_${source} tensorflow_models)
  set_tests_properties(tensorflow_${source} PROPERTIES ENVIRONMENT TF_CPP_MIN_LOG_LEVEL=2)
endforeach()

# Only the wheel has the C++ API.
add_catch_test(tensorflow_cpp_api cpp_api_test.cpp)
target_link_libraries(tensorflow_cpp_api PRIVATE libtensorflow_wheel)
# Its protobuf headers must precede those installed with Catch2.
target_include_directories(tensorflow_cpp_api SYSTEM BEFORE PRIVATE ${wheel}/include)
target_compile_options(tensorflow_cpp_api PRIVATE -O0)

# test_examples.py runs these.
foreach(example run_model audio_callback)
  add_executable(${example} ${examples}/${example}.cpp)
  target_link_libraries(${example} PRIVATE strict libtensorflow_conda)
  target_compile_options(${example} PRIVATE -fno-exceptions -fno-rtti)
  add_dependencies(${example} tensorflow_models)
endforeach()
