gheart_test(service_unit LIBRARIES gheart_service gheart_client gheart_scenes)

add_executable(bench_followers ../bench/followers.cpp)
target_link_libraries(bench_followers PRIVATE gheart_client)
