#include "server/io/stored/container.hpp"
#include "server/io/stored/image_fields.hpp"

namespace gheart::io {
namespace {

constexpr stored::StoredFormat kImageFormat{"image", 1, 1};

}  // namespace

std::string serialise(Image image) {
  stored::FieldWriter writer;
  stored::transfer_image_v1(writer, image);
  return stored::compress_fields(kImageFormat, writer.bytes);
}

Image deserialise_image(std::string_view bytes) {
  static_assert(kImageFormat.current_version == 1, "select the field list by the parsed version");
  stored::parse_version(kImageFormat, bytes);
  const auto [payload, size] = stored::decompress_fields(bytes);
  stored::FieldReader reader{{payload.get(), size}};
  Image image;
  stored::transfer_image_v1(reader, image);
  return image;
}

}  // namespace gheart::io
