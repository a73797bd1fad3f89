cmake_minimum_required(VERSION 4.4)
project(nearest CXX)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
find_package(tensorspan 0.1 REQUIRED)

nanobind_add_module(nearest module.cpp)
target_link_libraries(nearest PRIVATE tensorspan::tensorspan)
install(TARGETS nearest LIBRARY DESTINATION .)
