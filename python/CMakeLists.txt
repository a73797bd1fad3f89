# The pip package's extension. scikit-build-core installs it; the tests build it in place.
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
# The stable ABI slows lists and strings down, so it is used only on request: -Cwheel.py-api=cp311.
if(SKBUILD_SABI_VERSION)
  set(stable_abi USE_SABI ${SKBUILD_SABI_VERSION})
endif()
Python_add_library(tensorspan_native MODULE WITH_SOABI ${stable_abi}
  src/arguments.cpp src/asarray.cpp src/module.cpp src/numbers.cpp src/strings.cpp)
target_link_libraries(tensorspan_native PRIVATE tensorspan::tensorspan)
set_target_properties(tensorspan_native PROPERTIES
  OUTPUT_NAME _native CXX_VISIBILITY_PRESET hidden CXX_SCAN_FOR_MODULES OFF)
if(SKBUILD)
  install(TARGETS tensorspan_native LIBRARY DESTINATION .)
  set(single_header ${CMAKE_CURRENT_BINARY_DIR}/tensorspan.hpp)
  execute_process(COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/tools/amalgamate.py ${single_header}
                  COMMAND_ERROR_IS_FATAL ANY)
  install(FILES ${single_header} DESTINATION single_header)
endif()
