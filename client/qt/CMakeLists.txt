gheart_library(viewer_parts
  PUBLIC gheart_proto_service Qt6::Network Qt6::Widgets
  PRIVATE gheart_client Qt6::Concurrent Qt6::Svg
  PRECOMPILE <QtWidgets> <QtNetwork> <google/protobuf/message.h> <google/protobuf/map_field_inl.h>)
get_target_property(sources gheart_viewer_parts SOURCES)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
set_target_properties(gheart_viewer_parts PROPERTIES SOURCES "${sources}" AUTOMOC ON)
target_compile_definitions(gheart_viewer_parts PUBLIC QT_NO_KEYWORDS)

add_executable(gheart-viewer main.cpp)
target_link_libraries(gheart-viewer PRIVATE gheart_viewer_parts)
target_compile_definitions(gheart-viewer PRIVATE GHEART_VERSION="${PROJECT_VERSION}")
