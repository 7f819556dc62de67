if(NOT TARGET gheart-viewer)
  return()
endif()
gheart_test(viewer LIBRARIES gheart_viewer_parts)

find_package(Qt6 REQUIRED COMPONENTS Test)
add_executable(viewer_ui_driver ui_driver/main.cpp)
target_link_libraries(viewer_ui_driver PRIVATE gheart_viewer_parts Qt6::Test)

# The scripts are in web/tests, since they drive browsers too.
gheart_add_node_test(viewer_window viewer.test.js)
gheart_add_node_test(viewer_window_full viewer-jobs.test.js)

# The server for tests/bench/clients.mjs.
add_executable(bench_frame_feed ../bench/frame_feed.cpp)
target_link_libraries(bench_frame_feed PRIVATE gheart_service gheart_scenes)
