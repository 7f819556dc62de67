// VTK's readers report errors only to their output window.
#include "server/io/vtk_data_set.hpp"

#include <vtkDataSetReader.h>
#include <vtkImageData.h>
#include <vtkInformation.h>
#include <vtkLogger.h>
#include <vtkOutputWindow.h>
#include <vtkPolyData.h>
#include <vtkStreamingDemandDrivenPipeline.h>
#include <vtkUnstructuredGrid.h>
#include <vtkXMLImageDataReader.h>
#include <vtkXMLPolyDataReader.h>
#include <vtkXMLUnstructuredGridReader.h>

#include <fstream>
#include <mutex>

#include "server/base/text/strings.hpp"
#include "server/io/readers.hpp"
#include "server/io/third_party_parser_scope.hpp"

namespace gheart::io {
namespace {

namespace fs = std::filesystem;

/// Records that a reader reported an error, and suppresses the message, which contains the path.
class ErrorRecordingWindow : public vtkOutputWindow {
 public:
  static ErrorRecordingWindow* New() {
    auto* window = new ErrorRecordingWindow;
    window->InitializeObjectBase();
    return window;
  }
  void DisplayText(const char*) override { has_error = true; }
  bool has_error = false;
};

/// Validates the dimensions in a legacy header, because VTK would allocate whatever size it declares.
void validate_legacy_declared_size(const fs::path& path) {
  const std::string prefix = to_lower_case(read_bytes(path, 2048));
  for (std::string_view text = prefix; !text.empty();) {
    const std::vector<std::string_view> tokens = split_tokens(pop_line(text));
    if (tokens.size() != 4) continue;
    std::vector<double> numbers;
    for (std::size_t k = 1; k < 4; ++k) numbers.push_back(parse_number<double>(tokens[k]).value_or(1));
    if (tokens[0] == "dimensions") validate_declared_size(numbers, 1);
  }
}

template <class Reader>
vtkSmartPointer<vtkDataSet> read_xml(const fs::path& path) {
  // VTK does not detect truncation of raw appended data.
  std::string file_tail(std::min<std::uintmax_t>(file_size(path), 256), ' ');
  std::ifstream(path, std::ios::binary)
      .seekg(-std::streamoff(file_tail.size()), std::ios::end)
      .read(file_tail.data(), std::streamsize(file_tail.size()));
  if (file_tail.find("</VTKFile>") == std::string::npos)
    throw InputError("the file is truncated: it does not end with </VTKFile>");
  const vtkNew<Reader> reader;
  reader->SetFileName(path.c_str());
  reader->UpdateInformation();
  if (const int* extent =
          reader->GetOutputInformation(0)->Get(vtkStreamingDemandDrivenPipeline::WHOLE_EXTENT());
      extent && extent[1] >= extent[0])
    validate_declared_size(
        {extent[1] + 1.0 - extent[0], extent[3] + 1.0 - extent[2], extent[5] + 1.0 - extent[4]}, 1);
  reader->Update();
  return reader->GetOutput();
}

vtkSmartPointer<vtkDataSet> run_reader(const fs::path& path, Format format) {
  if (format == Format::kVti) return read_xml<vtkXMLImageDataReader>(path);
  if (format == Format::kVtp) return read_xml<vtkXMLPolyDataReader>(path);
  if (format == Format::kVtu) return read_xml<vtkXMLUnstructuredGridReader>(path);
  validate_legacy_declared_size(path);
  if (file_size(path) > 2'000'000'000)
    throw InputError("a legacy VTK file must not exceed 2 GB; save it as VTU or VTI");
  const vtkNew<vtkDataSetReader> reader;
  if (const std::string prefix = read_bytes(path, 512);
      prefix.starts_with('#') && prefix.find("\nBINARY") != std::string::npos) {
    reader->SetFileName(path.c_str());
  } else {
    // Strip any byte order mark and restore the final newline, which an editor may have changed. VTK copies
    // this string several times.
    const std::string text = std::string(strip_byte_order_mark(read_bytes(path))) + '\n';
    reader->ReadFromInputStringOn();
    reader->SetBinaryInputString(text.data(), static_cast<int>(text.size()));
  }
  reader->ReadAllScalarsOn();
  reader->ReadAllVectorsOn();
  reader->ReadAllFieldsOn();
  reader->Update();
  return reader->GetOutput();
}

}  // namespace

void throw_invalid_vtk_file() {
  throw InputError("the file is truncated or corrupt: VTK cannot read it completely");
}

vtkSmartPointer<vtkDataSet> read_vtk_data_set(const fs::path& path, Format format) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const ThirdPartyParserScope parser_scope;
  vtkLogger::SetStderrVerbosity(vtkLogger::VERBOSITY_OFF);
  const vtkNew<ErrorRecordingWindow> window;
  vtkOutputWindow::SetInstance(window);
  try {
    vtkSmartPointer<vtkDataSet> data = run_reader(path, format);
    if (data == nullptr || window->has_error) throw_invalid_vtk_file();
    return data;
  } catch (const std::bad_alloc&) {
    throw InputError("the file declares more data than fits in memory");
  }
}

}  // namespace gheart::io
