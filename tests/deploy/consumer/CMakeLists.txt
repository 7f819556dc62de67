# A project outside G-Heart's build, which uses the installed client library. It must build with Debian 12's own
# CMake and GCC.
cmake_minimum_required(VERSION 3.25)
project(Consumer LANGUAGES CXX)
find_package(GHeart 0.1 REQUIRED)
add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE GHeart::client)
