gheart_library(test_support PRIVATE gheart_kernels)
set_target_properties(gheart_test_support PROPERTIES UNITY_BUILD OFF)
target_compile_definitions(gheart_test_support INTERFACE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
# Only paths.cpp contains absolute paths, so that ccache can share every other object between checkouts.
set_source_files_properties(paths.cpp PROPERTIES COMPILE_DEFINITIONS
  "GHEART_SOURCE_DIR=\"${GHEART_ROOT}\";GHEART_BINARY=\"${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/gheart\"")
