#include "server/io/image/itk_file.hpp"

#include <fcntl.h>
#include <gdcmTrace.h>
#ifdef __clang__
// Debian's ITK headers accept only the compiler that built ITK, which would prevent running clang-tidy.
#pragma push_macro("__clang__")
#pragma push_macro("__GNUC__")
#undef __clang__
#undef __GNUC__
#define __GNUC__ 12  // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)
#include <itk_compiler_detection.h>
#pragma pop_macro("__GNUC__")
#pragma pop_macro("__clang__")
#endif

#include <itkGDCMImageIO.h>
#include <itkMetaDataObject.h>
#include <itkMetaImageIO.h>
#include <itkNrrdImageIO.h>
#include <itkTIFFImageIO.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <format>
#include <mutex>

#include "server/base/text/strings.hpp"
#include "server/io/third_party_parser_scope.hpp"

namespace gheart::io {
namespace {

/// Serialises ITK calls, because NrrdIO stores its errors in a global list.
std::mutex itk_mutex;

template <class Action>
void call_itk(const std::string& format, const char* subject, Action action) {
  const std::scoped_lock lock(itk_mutex);
  const ThirdPartyParserScope parser_scope;
  try {
    action();
  } catch (const std::exception&) {
    throw InputError(std::format("the {} {} corrupt, truncated or unsupported", format, subject));
  }
}

ValueType get_itk_value_type(const itk::ImageIOBase& io) {
  using Type = itk::IOComponentEnum;
  const Type type = io.GetComponentType();
  if (type == Type::UNKNOWNCOMPONENTTYPE || type == Type::LDOUBLE)
    throw InputError("the header declares an unsupported voxel data type");
  const bool is_unsigned = itk::ImageIOBase::GetComponentTypeAsString(type).starts_with("unsigned");
  return get_value_type(type == Type::FLOAT || type == Type::DOUBLE ? NumberKind::kFloat
                        : is_unsigned                               ? NumberKind::kUnsigned
                                                                    : NumberKind::kSigned,
                        static_cast<int>(io.GetComponentSize()));
}

void copy_itk_header(const itk::ImageIOBase& io, Image& image) {
  const unsigned dimension_count = io.GetNumberOfDimensions();
  if (dimension_count < 2 || dimension_count > 4)
    throw InputError(std::format("the image has {} dimensions; expected 2, 3 or 4", dimension_count));
  image.type = get_itk_value_type(io);
  std::vector<double> sizes;
  sizes.reserve(dimension_count);
  for (unsigned axis = 0; axis < dimension_count; ++axis) sizes.push_back(double(io.GetDimensions(axis)));
  validate_declared_size(sizes, get_sample_size(image.type) * int(io.GetNumberOfComponents()));
  image.component_count = int(io.GetNumberOfComponents());
  image.spatial_dimension_count = dimension_count == 2 ? 2 : 3;
  image.geometry.dims = glm::ivec3(1);
  for (int axis = 0; axis < image.spatial_dimension_count; ++axis) {
    image.geometry.dims[axis] = int(sizes[axis]);
    image.geometry.origin_mm[axis] = io.GetOrigin(axis);
    for (int k = 0; k < image.spatial_dimension_count; ++k)
      image.geometry.steps_mm[axis][k] = io.GetDirection(axis)[k] * io.GetSpacing(axis);
  }
  if (dimension_count < 4) return;
  image.frame_count = int(sizes[3]);
  image.frame_step = io.GetSpacing(3);
}

}  // namespace

struct ItkFile::Impl {
  itk::ImageIOBase::Pointer io;
  int descriptor = -1;

  ~Impl() {
    if (descriptor >= 0) close(descriptor);
  }
};

ItkFile::ItkFile(const std::filesystem::path& path, Format format, const std::string& contents)
    : impl_(std::make_unique<Impl>()) {
  itk::ImageIOBase::Pointer& io = impl_->io;
  header_.format = format == Format::kNrrd        ? "NRRD"
                   : format == Format::kMetaImage ? "MetaImage"
                   : format == Format::kTiff      ? "TIFF"
                                                  : "DICOM";
  call_itk(header_.format, "header is", [&] {
    itk::Object::GlobalWarningDisplayOff();
    gdcm::Trace::WarningOff();
    gdcm::Trace::ErrorOff();
    if (format == Format::kNrrd) io = itk::NrrdImageIO::New();
    if (format == Format::kMetaImage) io = itk::MetaImageIO::New();
    if (format == Format::kDicom) io = itk::GDCMImageIO::New();
    if (format == Format::kTiff) io = itk::TIFFImageIO::New();
    // libtiff prints the path of an invalid file, so open it through a /proc/self/fd path instead.
    if (format == Format::kTiff) impl_->descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (!contents.empty()) {
      impl_->descriptor = memfd_create("header", MFD_CLOEXEC);
      if (write(impl_->descriptor, contents.data(), contents.size()) < 0)
        throw std::system_error(errno, std::generic_category());
    }
    io->SetFileName(impl_->descriptor >= 0 ? std::format("/proc/self/fd/{}", impl_->descriptor)
                                           : path.string());
    io->ReadImageInformation();
  });
  copy_itk_header(*io, header_);
}

ItkFile::~ItkFile() = default;

std::string ItkFile::get_metadata(const std::string& key) const {
  const itk::MetaDataDictionary& fields = impl_->io->GetMetaDataDictionary();

  std::string text;
  itk::ExposeMetaData(fields, key, text);
  return std::string(trim_whitespace(text.c_str()));
}

Image ItkFile::read_image_data() {
  Image image = header_;
  allocate_samples(image);
  itk::ImageIOBase& io = *impl_->io;
  itk::ImageIORegion full_region(io.GetNumberOfDimensions());
  for (unsigned axis = 0; axis < io.GetNumberOfDimensions(); ++axis)
    full_region.SetSize(axis, io.GetDimensions(axis));
  io.SetIORegion(full_region);
  call_itk(header_.format, "data are", [&] { io.Read(image.samples.get()); });
  return image;
}

Image stack_slices(const std::vector<std::filesystem::path>& files, Format format) {
  if (files.size() == 1) return ItkFile(files[0], format).read_image_data();
  Image stack = ItkFile(files[0], format).get_header();
  for (const std::filesystem::path& file : files) {
    const Image slice = ItkFile(file, format).get_header();
    if (slice.geometry.dims != stack.geometry.dims || slice.component_count != stack.component_count ||
        slice.geometry.dims.z != 1)
      throw InputError(
          "the files in the directory must be single slices with equal dimensions and component counts");
    if (slice.type != stack.type) stack.type = ValueType::kFloat32;
  }
  std::vector<double> values(stack.get_sample_count());
  stack.geometry.dims.z = static_cast<int>(files.size());
  stack.spatial_dimension_count = 3;
  const std::size_t slice_bytes = allocate_samples(stack) / files.size();
  for (std::size_t k = 0; k < files.size(); ++k) {
    const Image slice = ItkFile(files[k], format).read_image_data();
    std::byte* destination = stack.samples.get() + k * slice_bytes;
    if (slice.type == stack.type) {
      std::memcpy(destination, slice.samples.get(), slice_bytes);
    } else {
      slice.read_values(0, 1, values);
      std::ranges::copy(values, reinterpret_cast<float*>(destination));
    }
  }
  return stack;
}

}  // namespace gheart::io
