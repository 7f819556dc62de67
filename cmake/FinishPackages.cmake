# CPack runs this on the staged files. It adds what Debian's policy asks of each package.
foreach(component IN LISTS CPACK_COMPONENTS_ALL)
  string(TOUPPER ${component} key)
  set(name ${CPACK_DEBIAN_${key}_PACKAGE_NAME})
  set(share ${CPACK_TEMPORARY_DIRECTORY}/${component}/usr/share)
  string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
  string(TIMESTAMP year "%Y" UTC)
  file(WRITE ${share}/doc/${name}/copyright "Copyright ${year} the G-Heart project.\n\n"
    "Licensed under the Apache License 2.0: see /usr/share/common-licenses/Apache-2.0.\n")
  file(GLOB_RECURSE runtime_notice ${CPACK_TEMPORARY_DIRECTORY}/${component}/usr/lib*/NOTICE)
  if(runtime_notice)
    file(READ ${runtime_notice} notice_text)
    file(APPEND ${share}/doc/${name}/copyright "\n${notice_text}")
  endif()
  file(WRITE ${share}/doc/${name}/changelog "${name} (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium\n\n"
    "  * Built from the repository, whose log has the changes.\n\n -- ${CPACK_PACKAGE_CONTACT}  ${date}\n")
  file(GLOB pages ${share}/man/man1/*.1)
  execute_process(COMMAND gzip -9n ${share}/doc/${name}/changelog ${pages} COMMAND_ERROR_IS_FATAL ANY)
endforeach()
