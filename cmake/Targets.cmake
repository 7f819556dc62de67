# The two kinds of target in this project: a library per directory, and a test program per library.
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH GHEART_ROOT)
option(GHEART_PRECOMPILE "Precompile the third-party headers that each target names" OFF)

function(gheart_precompile target)
  if(GHEART_PRECOMPILE AND ARGN)
    target_precompile_headers(${target} PRIVATE ${ARGN})
  endif()
endfunction()

# gheart_library(NAME [NUMERIC] [PUBLIC libs...] [PRIVATE libs...] [PRECOMPILE <headers>...])
# Makes gheart_NAME from every .cpp file in and below the calling directory. NUMERIC optimises it fully.
function(gheart_library name)
  cmake_parse_arguments(ARG "NUMERIC" "" "PUBLIC;PRIVATE;PRECOMPILE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(gheart_${name} STATIC ${sources})
  target_include_directories(gheart_${name} PUBLIC ${GHEART_ROOT})
  target_link_libraries(gheart_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  if(ARG_NUMERIC)
    target_compile_options(gheart_${name} PRIVATE
      "$<$<COMPILE_LANGUAGE:CXX>:-O2;-ftree-vectorize;-fno-math-errno>")
  endif()
  gheart_precompile(gheart_${name} ${ARG_PRECOMPILE})
endfunction()

# The exit code of a test program whose selected cases were all skipped.
set(GHEART_SKIP_EXIT_CODE 77)

# gheart_add_test(NAME COMMAND args... [TIMEOUT seconds] [WORKING_DIRECTORY path] [ENVIRONMENT name=value...])
# Adds one CTest entry. Each of the words "full", "data" and "gpu" after an underscore in NAME becomes a label.
function(gheart_add_test name)
  cmake_parse_arguments(ARG "" "TIMEOUT;WORKING_DIRECTORY" "COMMAND;ENVIRONMENT" ${ARGN})
  string(REPLACE "_" ";" labels ${name})
  list(POP_FRONT labels)
  list(FILTER labels INCLUDE REGEX "^(full|data|gpu)$")
  if(NOT ARG_TIMEOUT AND "full" IN_LIST labels)
    set(ARG_TIMEOUT 7200)
  endif()
  list(APPEND ARG_ENVIRONMENT "GHEART_CACHE_DIR=${CMAKE_BINARY_DIR}/test-cache")
  add_test(NAME ${name} COMMAND ${ARG_COMMAND})
  set_tests_properties(${name} PROPERTIES
    LABELS "${labels}" ENVIRONMENT "${ARG_ENVIRONMENT}" SKIP_RETURN_CODE ${GHEART_SKIP_EXIT_CODE})
  foreach(property IN ITEMS TIMEOUT WORKING_DIRECTORY)
    if(ARG_${property})
      set_tests_properties(${name} PROPERTIES ${property} ${ARG_${property}})
    endif()
  endforeach()
endfunction()

# gheart_add_python_test(NAME ARGUMENTS unittest-args... [TIMEOUT seconds] [ENVIRONMENT name=value...])
# Runs unittest in the calling directory, with GHEART set to this build's program.
function(gheart_add_python_test name)
  cmake_parse_arguments(ARG "" "TIMEOUT" "ARGUMENTS;ENVIRONMENT" ${ARGN})
  gheart_add_test(${name} COMMAND /usr/bin/python3 -B ${GHEART_ROOT}/tests/support/run_unittest.py ${ARG_ARGUMENTS}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} TIMEOUT ${ARG_TIMEOUT}
    ENVIRONMENT GHEART=$<TARGET_FILE:gheart> ${ARG_ENVIRONMENT})
endfunction()

# gheart_add_node_test(NAME FILE)
# Runs the node:test cases in web/tests/FILE, with GHEART set to this build's program.
function(gheart_add_node_test name file)
  find_program(NODE node REQUIRED)
  gheart_add_test(${name} COMMAND ${NODE} ${GHEART_ROOT}/web/tests/run.js ${GHEART_ROOT}/web/tests/${file}
    TIMEOUT 1800 ENVIRONMENT GHEART=$<TARGET_FILE:gheart>)
endfunction()

# gheart_test(NAME LIBRARIES libs... [SUITES suites...] [PRECOMPILE <headers>...])
# Makes test_NAME from every .cpp file in the calling directory. Each doctest suite in SUITES gets the CTest entry
# NAME_SUITE, which fails if the suite is empty. The entry NAME runs all other cases.
function(gheart_test name)
  cmake_parse_arguments(ARG "" "" "LIBRARIES;SUITES;PRECOMPILE" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE gheart_test_support ${ARG_LIBRARIES})
  gheart_precompile(test_${name} <doctest/doctest.h> ${ARG_PRECOMPILE})
  set(filter "")
  if(ARG_SUITES)
    list(JOIN ARG_SUITES "," excluded_suites)
    set(filter --test-suite-exclude=${excluded_suites})
  endif()
  gheart_add_test(${name} COMMAND test_${name} ${filter})
  foreach(suite IN LISTS ARG_SUITES)
    gheart_add_test(${name}_${suite} COMMAND test_${name} --test-suite=${suite})
  endforeach()
endfunction()
