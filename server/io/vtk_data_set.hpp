#pragma once

#include <vtkDataSet.h>
#include <vtkSmartPointer.h>

#include "server/io/file_format.hpp"

namespace gheart::io {

[[noreturn]] void throw_invalid_vtk_file();

/// Reads a legacy or XML VTK file. Never returns null. Calls are serialised, because VTK's output window is
/// global.
vtkSmartPointer<vtkDataSet> read_vtk_data_set(const std::filesystem::path& path, Format format);

}  // namespace gheart::io
