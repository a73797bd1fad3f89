# The cost of a call, counted and never timed. The counts hold for plain -O2 on Linux.
if(NOT CMAKE_CXX_FLAGS STREQUAL -O2 OR NOT CMAKE_SYSTEM MATCHES Linux)
  return()
endif()

if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64 AND CMAKE_CROSSCOMPILING)
  # Needs the instruction counts that tests/support/qemu_trace.py supplies.
  add_catch_test(cost instructions_test.cpp $<TARGET_OBJECTS:kernels_default_library>)
  set_tests_properties(cost PROPERTIES DISABLED ON)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND NOT CMAKE_CROSSCOMPILING)
  add_catch_test(cost $<$<CXX_COMPILER_ID:GNU>:instructions_test.cpp> stack_test.cpp
                 $<TARGET_OBJECTS:kernels_default_library>)

  # The linker redirects only this extension's own allocator calls to its counter.
  add_extension(heap_counter heap_counter.cpp)
  target_link_options(heap_counter PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=_Znwm)
endif()
