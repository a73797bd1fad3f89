# Three ways to get the target tensorspan::tensorspan. A real project keeps one.
cmake_minimum_required(VERSION 4.4)
project(transpose CXX)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

if(TENSORSPAN_FOLDER)
  add_subdirectory(${TENSORSPAN_FOLDER} tensorspan)
elseif(TENSORSPAN_GIT)
  include(FetchContent)
  FetchContent_Declare(tensorspan GIT_REPOSITORY ${TENSORSPAN_GIT} GIT_TAG main)
  FetchContent_MakeAvailable(tensorspan)
else()
  find_package(tensorspan 0.1 REQUIRED)
endif()

add_executable(transpose main.cpp)
target_link_libraries(transpose PRIVATE tensorspan::tensorspan)
