pkg_check_modules(IMAGE_CODECS REQUIRED IMPORTED_TARGET GLOBAL libturbojpeg libpng)
gheart_library(io NUMERIC
  PUBLIC gheart_base
  PRIVATE gheart_itk gheart_vtk PkgConfig::IMAGE_CODECS PkgConfig::ZSTD ZLIB::ZLIB)

find_library(tinygltf_LIBRARY tinygltf)
if(tinygltf_LIBRARY)
  target_link_libraries(gheart_io PRIVATE ${tinygltf_LIBRARY})
  set_source_files_properties(mesh/without_gltf.cpp PROPERTIES HEADER_FILE_ONLY ON)
else()
  message(STATUS "Without tinygltf, glTF files cannot be read.")
  set_source_files_properties(mesh/gltf.cpp PROPERTIES HEADER_FILE_ONLY ON)
endif()

# These sources only wrap libraries, whose headers conflict with each other and are slow to optimise.
set_source_files_properties(image/itk_file.cpp image/vtk_image.cpp mesh/gltf.cpp mesh/vtk_mesh.cpp vtk_data_set.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O0)
