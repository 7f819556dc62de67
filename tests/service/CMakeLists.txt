# These drive the real `gheart serve` from Python, as an outside client would.
file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
foreach(script IN LISTS scripts)
  cmake_path(GET script STEM module)
  string(REPLACE "test_" "service_" name ${module})
  gheart_add_python_test(${name} ARGUMENTS ${module} TIMEOUT 900)
endforeach()
