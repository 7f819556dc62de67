# These use the `gheart` command as a user does, and read its files with other programs' readers.
gheart_add_python_test(cli ARGUMENTS discover -p "test_*.py")
gheart_add_python_test(cli_full ARGUMENTS discover -p "full_*.py")
# Modules that can be skipped have their own entries, so that CTest reports the others as passed.
gheart_add_python_test(cli_data ARGUMENTS discover -p "data_*.py")
gheart_add_python_test(cli_mounts ARGUMENTS discover -p "mounts_*.py")

add_library(kill_at_change MODULE kill_at_change.cpp)
set_target_properties(kill_at_change PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
