# The compiler's shared runtime libraries, where they are not the system's. Programs in the build tree load copies from
# build/runtime, and each installed component has its own copies, so that it can be installed alone.
set(GHEART_RUNTIME_DIRECTORY ${CMAKE_BINARY_DIR}/runtime)
set(GHEART_RUNTIME_LIBRARIES "")

block(PROPAGATE GHEART_RUNTIME_LIBRARIES)
  foreach(name libstdc++.so.6 libgcc_s.so.1 libgomp.so.1)
    set(copy ${GHEART_RUNTIME_DIRECTORY}/${name})
    # Resolve the file that the linker uses: a compiler may lack the symbolic link libgomp.so.1, and would then print
    # the system's. libgcc_s.so is a linker script, so that library is found by its soname.
    string(REGEX REPLACE "^(libstdc\\+\\+|libgomp)\\.so.*" "\\1.so" link_name ${name})
    # The compiler prints the bare name if it has no such file.
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${link_name}
      OUTPUT_VARIABLE library OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    if(IS_ABSOLUTE "${library}")
      file(REAL_PATH "${library}" library)
    endif()
    if(NOT IS_ABSOLUTE "${library}" OR library MATCHES "^(/usr)?/lib(64)?/([^/]+-linux-[^/]+/)?[^/]+$")
      file(REMOVE ${copy})
      continue()
    endif()
    # The rename leaves the previous copy intact for any running program that has mapped it.
    file(MAKE_DIRECTORY ${GHEART_RUNTIME_DIRECTORY})
    execute_process(COMMAND ${CMAKE_STRIP} --strip-unneeded -o ${copy}.new ${library} COMMAND_ERROR_IS_FATAL ANY)
    # Its RPATH is relative to the compiler's directory, and would name an unrelated one here.
    file(RPATH_REMOVE FILE ${copy}.new)
    file(RENAME ${copy}.new ${copy})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${library})
    list(APPEND GHEART_RUNTIME_LIBRARIES ${name})
  endforeach()
endblock()

if(GHEART_RUNTIME_LIBRARIES)
  list(APPEND CMAKE_BUILD_RPATH ${GHEART_RUNTIME_DIRECTORY})
endif()

# gheart_install_runtime(RESULT COMPONENT libraries...)
# Installs those of the libraries that are not the system's into lib/gheart/COMPONENT, with their licence notice, and
# lists them in the variable RESULT.
function(gheart_install_runtime result component)
  set(destination ${CMAKE_INSTALL_LIBDIR}/gheart/${component})
  set(libraries "")
  foreach(name IN LISTS ARGN)
    if(name IN_LIST GHEART_RUNTIME_LIBRARIES)
      list(APPEND libraries ${name})
      install(FILES ${GHEART_RUNTIME_DIRECTORY}/${name} DESTINATION ${destination} COMPONENT ${component})
    endif()
  endforeach()
  if(libraries)
    configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/RuntimeNotice.txt.in ${GHEART_RUNTIME_DIRECTORY}/NOTICE @ONLY)
    install(FILES ${GHEART_RUNTIME_DIRECTORY}/NOTICE DESTINATION ${destination} COMPONENT ${component})
  endif()
  set(${result} ${libraries} PARENT_SCOPE)
endfunction()

# gheart_install_program(TARGET COMPONENT libraries...)
# Installs an executable and its runtime libraries, which it finds through a relative RPATH. Do not use install(TARGETS)
# for an executable: CMake then pads its RPATH in the build tree with empty entries, which the dynamic loader reads as
# the current directory.
function(gheart_install_program target component)
  gheart_install_runtime(libraries ${component} ${ARGN})
  set(install_rpath ${CMAKE_INSTALL_RPATH})
  if(libraries)
    file(RELATIVE_PATH relative_path ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/gheart/${component})
    list(APPEND install_rpath $ORIGIN/${relative_path})
  endif()
  # The installed RPATH is written in place, so it must be a subset of the build tree's.
  set_property(TARGET ${target} APPEND PROPERTY BUILD_RPATH ${install_rpath})
  install(PROGRAMS $<TARGET_FILE:${target}> TYPE BIN COMPONENT ${component})
  install(CODE "include([[${CMAKE_CURRENT_FUNCTION_LIST_DIR}/FinishProgram.cmake]])
    gheart_finish_program(PATH [[${CMAKE_INSTALL_BINDIR}/$<TARGET_FILE_NAME:${target}>]] STRIP [[${CMAKE_STRIP}]]
      RETAINED_DIRECTORIES [[${install_rpath};${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES}]]
      LINKER_FLAGS [[${CMAKE_EXE_LINKER_FLAGS}]])"
    COMPONENT ${component})
endfunction()

# gheart_export_runtime(TARGET COMPONENT libraries...)
# Installs the runtime libraries of a static library, which passes them on to the programs that link it.
function(gheart_export_runtime target component)
  gheart_install_runtime(libraries ${component} ${ARGN})
  if(NOT libraries)
    return()
  endif()
  set(destination ${CMAKE_INSTALL_LIBDIR}/gheart/${component})
  # These expressions are evaluated in the consumer's project. A later GCC keeps its own runtime, which is a superset.
  set(is_later_gcc "$<AND:$<CXX_COMPILER_ID:GNU>,$<VERSION_GREATER:$<CXX_COMPILER_VERSION>,${CMAKE_CXX_COMPILER_VERSION}>>")
  if(NOT IS_ABSOLUTE ${destination})
    set(destination $<INSTALL_PREFIX>/${destination})
  endif()
  foreach(name IN LISTS libraries)
    target_link_libraries(${target} INTERFACE "$<INSTALL_INTERFACE:$<$<NOT:${is_later_gcc}>:${destination}/${name}>>")
  endforeach()
  # Unlike the RPATH that CMake derives, this one remains when the consumer is installed.
  target_link_options(${target} INTERFACE "$<INSTALL_INTERFACE:$<$<NOT:${is_later_gcc}>:LINKER:-rpath=${destination}>>")
endfunction()
