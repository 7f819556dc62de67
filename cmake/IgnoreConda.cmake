# find_package also searches CMake's own prefix, CONDA_PREFIX and the parent of each PATH entry. If one of them is a
# conda environment, its headers would be mixed with the system's libraries, such as Abseil's with Debian's gRPC.
# Such an environment is searched only if CMAKE_PREFIX_PATH names it.
block(PROPAGATE CMAKE_IGNORE_PREFIX_PATH)
  cmake_path(CONVERT "$ENV{PATH}" TO_CMAKE_PATH_LIST prefixes NORMALIZE)
  list(TRANSFORM prefixes REPLACE "/s?bin/?$" "")
  cmake_path(CONVERT "$ENV{CMAKE_PREFIX_PATH}" TO_CMAKE_PATH_LIST requested_prefixes NORMALIZE)
  list(APPEND requested_prefixes ${CMAKE_PREFIX_PATH})
  list(TRANSFORM requested_prefixes REPLACE "/$" "")
  foreach(prefix IN LISTS prefixes CMAKE_SYSTEM_PREFIX_PATH)
    if(IS_DIRECTORY "${prefix}/conda-meta" AND NOT prefix IN_LIST requested_prefixes)
      list(APPEND CMAKE_IGNORE_PREFIX_PATH "${prefix}")
    endif()
  endforeach()
endblock()
