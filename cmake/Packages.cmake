# One Debian package for each component of Install.cmake. deploy/package builds them.
set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_CONTACT "G-Heart <root@localhost>" CACHE STRING "The packages' maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "cardiac electrophysiology simulator")
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/FinishPackages.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

set(CPACK_DEBIAN_SERVER_PACKAGE_NAME gheart)
set(CPACK_DEBIAN_SERVER_DESCRIPTION
  "Simulates a heart's electrical activity, renders it, and streams the images\nto browsers and gRPC clients.")
# These are opened at run time.
set(CPACK_DEBIAN_SERVER_PACKAGE_DEPENDS "libegl1, libegl-mesa0, libgl1-mesa-dri, libopengl0")
set(CPACK_DEBIAN_SERVER_PACKAGE_RECOMMENDS "ffmpeg, openmpi-bin")

set(CPACK_DEBIAN_VIEWER_PACKAGE_NAME gheart-viewer)
set(CPACK_DEBIAN_VIEWER_DESCRIPTION "The desktop client, which shows and steers the sessions of a G-Heart server.")
set(CPACK_DEBIAN_VIEWER_PACKAGE_DEPENDS qt6-qpa-plugins)

set(CPACK_DEBIAN_CLIENT_PACKAGE_NAME libgheart-client-dev)
set(CPACK_DEBIAN_CLIENT_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_CLIENT_DESCRIPTION "The C++ client library, its CMake package and the schema of the service.")
set(CPACK_DEBIAN_CLIENT_PACKAGE_DEPENDS "libgrpc++-dev, libprotobuf-dev, protobuf-compiler-grpc")

include(CPack)
