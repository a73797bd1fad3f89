if(CMAKE_CROSSCOMPILING)
  return()
endif()

# The pip package, laid out where the tests and benchmarks import from.
add_subdirectory(${PROJECT_SOURCE_DIR}/python python)
set(package ${PROJECT_BINARY_DIR}/modules/tensorspan)
target_link_libraries(tensorspan_native PRIVATE strict)
set_target_properties(tensorspan_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})

file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/tensorspan/*.*)
foreach(file IN LISTS files)
  cmake_path(GET file FILENAME name)
  configure_file(${file} ${package}/${name} COPYONLY)
endforeach()
