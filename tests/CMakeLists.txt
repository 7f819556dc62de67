# Each directory here with a CMakeLists.txt tests the library of the same name.
add_subdirectory(support)
file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
list(FILTER suites EXCLUDE REGEX "/support/CMakeLists.txt$")
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH directory)
  add_subdirectory(${directory})
endforeach()
