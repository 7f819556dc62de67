find_package(nlohmann_json 3.11 REQUIRED)
gheart_library(export PUBLIC gheart_recording PRIVATE gheart_vtk nlohmann_json::nlohmann_json ZLIB::ZLIB)
# These sources process every cell or vertex, so they are optimised in every build type.
set_source_files_properties(vtk_files.cpp fields.cpp mesh_files.cpp PROPERTIES
  COMPILE_OPTIONS "-O2;-ftree-vectorize" SKIP_UNITY_BUILD_INCLUSION ON)
