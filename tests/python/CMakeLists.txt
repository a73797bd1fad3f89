if(CMAKE_CROSSCOMPILING)
  return()
endif()

add_extension(probe probe.cpp)
