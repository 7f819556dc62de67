#include "server/io/image/inflated_size.hpp"

#include <zlib.h>

#include <algorithm>
#include <fstream>
#include <vector>

#include "server/base/errors.hpp"

namespace gheart::io {

std::int64_t measure_inflated_size(const std::filesystem::path& path, std::int64_t offset,
                                   std::int64_t max_bytes) {
  std::ifstream file(path, std::ios::binary);
  file.seekg(offset);
  std::vector<Bytef> input_buffer(1 << 16);
  std::vector<Bytef> output_buffer(1 << 18);
  z_stream stream{};
  inflateInit2(&stream, 32 + MAX_WBITS);
  std::int64_t size = 0;
  int status = Z_OK;
  while (status == Z_OK && size <= max_bytes) {
    if (stream.avail_in == 0) {
      stream.next_in = input_buffer.data();
      stream.avail_in =
          uInt(file.read(reinterpret_cast<char*>(input_buffer.data()), std::streamsize(input_buffer.size()))
                   .gcount());
    }
    stream.next_out = output_buffer.data();
    stream.avail_out = uInt(output_buffer.size());
    status = inflate(&stream, Z_NO_FLUSH);
    size += std::int64_t(output_buffer.size() - stream.avail_out);
    // A gzip file may consist of several concatenated streams.
    if (status == Z_STREAM_END && size < max_bytes) status = inflateReset(&stream);
  }
  inflateEnd(&stream);
  if (status == Z_DATA_ERROR) throw InputError("the file's compressed data are corrupt");
  return std::min(size, max_bytes);
}

}  // namespace gheart::io
