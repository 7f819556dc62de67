add_executable(doctest_samples samples.cpp)
target_link_libraries(doctest_samples PRIVATE gheart_test_support gheart_kernels)

find_program(NODE node REQUIRED)
gheart_add_python_test(runners ARGUMENTS test_exit_codes
  ENVIRONMENT DOCTEST_SAMPLES=$<TARGET_FILE:doctest_samples> NODE=${NODE})
