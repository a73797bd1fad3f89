find_package(Threads REQUIRED)

# Portable, and compatible with every sanitizer.
add_catch_test(realtime handoff_test.cpp)
target_link_libraries(realtime PRIVATE Threads::Threads)

# These replace glibc's allocator, filter system calls or need the sanitizer's runtime.
if(CMAKE_SYSTEM_NAME STREQUAL Linux AND NOT CMAKE_CROSSCOMPILING)
  add_library(counting_allocator OBJECT counting_allocator.cpp)
  target_link_libraries(counting_allocator PRIVATE strict)

  add_catch_test(realtime_safety safety_test.cpp)
  target_link_libraries(realtime_safety PRIVATE counting_allocator Threads::Threads)

  add_catch_test(realtime_tsan handoff_test.cpp)
  target_compile_options(realtime_tsan PRIVATE -fsanitize=thread)
  target_link_options(realtime_tsan PRIVATE -fsanitize=thread)
  # Older runtimes cannot start under the address randomisation of newer kernels.
  set_target_properties(realtime_tsan PROPERTIES TEST_LAUNCHER "setarch;-R")
endif()
