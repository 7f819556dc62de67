# gheart_embed(NAME files...)
# Compiles the files into the library gheart_embedded_NAME. Its header "embedded/NAME.hpp" declares
# gheart::embedded::list_NAME(), which returns them as described in server/base/embedded_files.hpp.
function(gheart_embed name)
  set(arrays "")
  set(entries "")
  foreach(path IN LISTS ARGN)
    cmake_path(GET path FILENAME file_name)
    string(MAKE_C_IDENTIFIER "file_${file_name}" array)
    string(APPEND arrays "constexpr unsigned char ${array}[] = {\n#embed \"${path}\"\n};\n")
    string(APPEND entries "{\"${file_name}\", ${array}},\n")
  endforeach()
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/embedded/${name})
  file(CONFIGURE OUTPUT ${stem}.hpp @ONLY CONTENT [[
#pragma once
#include "server/base/embedded_files.hpp"
namespace gheart::embedded {
std::span<const File> list_@name@();
}
]])
  file(CONFIGURE OUTPUT ${stem}.cpp @ONLY CONTENT [[
#include "@name@.hpp"
namespace gheart::embedded {
@arrays@constexpr File kFiles[] = {
@entries@};
std::span<const File> list_@name@() { return kFiles; }
}
]])
  add_library(gheart_embedded_${name} STATIC ${stem}.cpp)
  set_source_files_properties(${stem}.cpp PROPERTIES OBJECT_DEPENDS "${ARGN}")
  # ccache 4.7 does not hash the files that #embed reads, so it would return stale objects.
  set_target_properties(gheart_embedded_${name} PROPERTIES CXX_COMPILER_LAUNCHER "" UNITY_BUILD OFF)
  target_include_directories(gheart_embedded_${name} PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(gheart_embedded_${name} PUBLIC gheart_base)
endfunction()
