find_package(dlpack REQUIRED)
find_package(Threads REQUIRED)
add_catch_test(core result_test.cpp views_test.cpp plan_test.cpp options_test.cpp dlpack_test.cpp arrow_test.cpp)
set_target_properties(core PROPERTIES UNITY_BUILD ${UNITY_TESTS})
target_link_libraries(core PRIVATE dlpack::dlpack Threads::Threads)

# Arrow's own declaration of its structs, from the pyarrow wheel.
target_include_directories(core SYSTEM PRIVATE ${Python_SITEARCH}/pyarrow/include)
