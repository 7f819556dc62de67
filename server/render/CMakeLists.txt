pkg_check_modules(RENDER REQUIRED IMPORTED_TARGET GLOBAL epoxy freetype2)
find_file(GHEART_FONT DejaVuSans.ttf PATHS /usr/share/fonts/truetype/dejavu PATH_SUFFIXES fonts REQUIRED)
gheart_library(render NUMERIC
  PUBLIC gheart_io gheart_settings gheart_proto_view
  PRIVATE gheart_embedded_fonts gheart_embedded_shaders PkgConfig::RENDER OpenMP::OpenMP_CXX
  PRECOMPILE <epoxy/gl.h> <format> <glm/glm.hpp> <google/protobuf/message.h> <algorithm> <chrono> <functional>
             <map> <optional>)

# Without -fno-trapping-math, GCC does not vectorise loops that compare floats.
set_source_files_properties(volume/overlay_volume.cpp volume/density_volume.cpp surface/mesher.cpp PROPERTIES
  COMPILE_OPTIONS -fno-trapping-math SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)

file(GLOB shaders CONFIGURE_DEPENDS shaders/*)
gheart_embed(shaders ${shaders})
gheart_embed(fonts ${GHEART_FONT})

if(CUDAToolkit_FOUND)
  set_property(SOURCE gl/cuda_buffer.cpp PROPERTY COMPILE_DEFINITIONS GHEART_CUDA_INTEROP)
  target_link_libraries(gheart_render PRIVATE CUDA::cudart_static)
endif()
