# Rejects a toolchain older than the project requires, with one message that lists every outdated tool. It runs before
# project(), and under any CMake release. deploy/build runs it as a script: cmake -P cmake/Toolchain.cmake.
set(GHEART_MIN_CMAKE 4.4)
set(GHEART_MIN_GCC 16)
# Clang builds the sanitizer presets.
set(GHEART_MIN_CLANG 22)
set(GHEART_MIN_NODE 26)

# Appends to `outdated_tools` unless `version` is at least `minimum`. An empty `version` means that the tool is missing.
macro(gheart_require_version tool version minimum)
  if("${version}" STREQUAL "")
    list(APPEND outdated_tools "${tool} ${minimum} or later (not found)")
  elseif("${version}" VERSION_LESS "${minimum}")
    list(APPEND outdated_tools "${tool} ${minimum} or later (found ${version})")
  endif()
endmacro()

# gheart_check_toolchain([NODE]) checks CMake, the C++ compiler and, if requested, Node.js.
function(gheart_check_toolchain)
  set(outdated_tools "")
  gheart_require_version(CMake "${CMAKE_VERSION}" ${GHEART_MIN_CMAKE})

  set(compiler ${CMAKE_CXX_COMPILER})
  if(NOT compiler)
    separate_arguments(compiler UNIX_COMMAND "$ENV{CXX}")
  endif()
  if(NOT compiler)
    set(compiler c++)
  endif()
  execute_process(COMMAND ${compiler} -dM -E -x c++ /dev/null OUTPUT_VARIABLE macros ERROR_QUIET)
  if(macros MATCHES "__clang_major__ ([0-9]+)")
    gheart_require_version(Clang "${CMAKE_MATCH_1}" ${GHEART_MIN_CLANG})
  else()
    string(REGEX MATCH "__GNUC__ ([0-9]+)" match "${macros}")
    gheart_require_version(GCC "${CMAKE_MATCH_1}" ${GHEART_MIN_GCC})
  endif()

  if(ARGC GREATER 0)
    execute_process(COMMAND node --version OUTPUT_VARIABLE node_version ERROR_QUIET)
    string(REGEX MATCH "[0-9.]+" node_version "${node_version}")
    gheart_require_version(Node.js "${node_version}" ${GHEART_MIN_NODE})
  endif()

  if(outdated_tools)
    list(JOIN outdated_tools ", " requirements)
    message(FATAL_ERROR "G-Heart requires ${requirements}. Put the required tools first on PATH, or run "
      "deploy/install-toolchain; see docs/deployment.md.")
  endif()
endfunction()

if(CMAKE_SCRIPT_MODE_FILE STREQUAL CMAKE_CURRENT_LIST_FILE)
  gheart_check_toolchain(NODE)
endif()
