# The interface libraries gheart_itk and gheart_vtk. Programs are linked with --as-needed, so they load only the
# modules that they call.
block()
  # Debian's GDCM package prints a status message for each of its command-line tools that is not installed.
  set(CMAKE_MESSAGE_LOG_LEVEL NOTICE)

  # conda-forge's vtk-base declares two targets whose files are in vtk-io-ffmpeg, which depends on all of FFmpeg. An
  # export file checks that the files of every target exist, except for a target that has this variable.
  foreach(target IN ITEMS VTK::IOFFMPEG VTK::PyvtkIOFFMPEGPython)
    set(_cmake_import_check_xcframework_for_${target} ${CMAKE_CURRENT_LIST_DIR})
  endforeach()
  find_package(VTK 9 REQUIRED COMPONENTS CommonCore CommonDataModel CommonExecutionModel CommonMath CommonMisc IOLegacy IOXML)
  add_library(gheart_vtk INTERFACE)
  target_link_libraries(gheart_vtk INTERFACE ${VTK_LIBRARIES})

  # ITKGDCM is the GDCM that ITK was built with, whether bundled or the system's.
  find_package(ITK 5 REQUIRED COMPONENTS ITKCommon ITKGDCM ITKIOImageBase ITKIOGDCM ITKIOMeta ITKIONRRD ITKIOTIFF)
  add_library(gheart_itk INTERFACE)
  target_include_directories(gheart_itk SYSTEM INTERFACE ${ITK_INCLUDE_DIRS})
  target_link_libraries(gheart_itk INTERFACE ${ITK_LIBRARIES} gdcmCommon)
endblock()
