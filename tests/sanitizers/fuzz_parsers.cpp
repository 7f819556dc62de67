// libFuzzer target for this project's parsers. The first line of an input selects the parser: a file
// extension, or a key of `kReaders`. InputError and CorruptFileError are expected; any other exception is a
// failure.
#include <unistd.h>
#include <zstd.h>

#include <fstream>
#include <functional>
#include <map>

#include "kernels/tissue/box.hpp"
#include "server/anatomy/file_info.hpp"
#include "server/anatomy/model.hpp"
#include "server/base/errors.hpp"
#include "server/io/file_format.hpp"
#include "server/io/mesh/mesh.hpp"
#include "server/recording/format/block_file.hpp"
#include "server/recording/format/field_codec.hpp"
#include "server/service/http/origin_policy.hpp"
#include "server/simulation/geometry/markups.hpp"
#include "server/simulation/scenario.hpp"
#include "server/sweep/plan.hpp"

namespace gheart {
namespace {

namespace fs = std::filesystem;

const fs::path& get_scratch_directory() {
  static const fs::path directory = fs::temp_directory_path() / ("gheart-fuzz-" + std::to_string(getpid()));
  return directory;
}

fs::path write_input_file(const std::string& extension, std::string_view bytes) {
  const fs::path file = get_scratch_directory() / ("input" + extension);
  std::ofstream(file, std::ios::binary) << bytes;
  return file;
}

/// Removes and returns the prefix of `text` before `separator`, and drops the separator.
std::string consume_token(std::string_view& text, char separator) {
  const std::string token(text.substr(0, text.find(separator)));
  text.remove_prefix(std::min(text.size(), token.size() + 1));
  return token;
}

void read_anatomy(const fs::path& file) {
  if (io::is_mesh(io::detect_format(file, {get_scratch_directory()})))
    io::read_meshes({file}, "", {get_scratch_directory()});
  else
    anatomy::describe_file(file, {get_scratch_directory()});
}

void read_carp(std::string_view bytes) {
  const fs::path points = write_input_file(".pts", consume_token(bytes, '|'));
  write_input_file(".elem", consume_token(bytes, '|'));
  write_input_file(".lon", bytes);
  read_anatomy(points);
}

/// An accepted scenario must also round-trip through TOML unchanged.
void read_scenario(std::string_view text, const std::vector<std::string>& overrides) {
  const std::string serialised = settings::to_toml(simulation::parse_scenario(text, "fuzz", overrides));
  try {
    if (settings::to_toml(simulation::parse_scenario(serialised)) == serialised) return;
  } catch (const InputError& error) {
    throw std::logic_error(error.what());
  }
  throw std::logic_error("the scenario changed in a TOML round trip");
}

/// `read_blocks` and `compress_with_signature` add the checksum and the compression, which the fuzzer could
/// not generate.
void read_blocks(std::string_view bytes) {
  const std::uint32_t crc = recording::compute_crc32(bytes);
  const recording::BlockReader reader(write_input_file(
      ".bin", std::string(bytes) + std::string(reinterpret_cast<const char*>(&crc), sizeof crc)));
  for (const std::string& name : reader.list_block_names("")) reader.read_bytes(name);
}

std::string compress_with_signature(const std::string& signature, std::string_view bytes) {
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  frame.resize(ZSTD_compress(frame.data(), frame.size(), bytes.data(), bytes.size(), 1));
  return signature + frame;
}

void read_field(std::string_view bytes) {
  static const Tissue block =
      make_box_tissue({2, 1, 1}, 0.5, {}, [](const auto&, TissueCell&) { return true; });
  const std::string small_codes(bytes.substr(0, block.grid->get_cell_count()));
  std::vector<std::uint32_t> large_codes((bytes.size() - small_codes.size()) / 4);
  std::copy_n(bytes.data() + small_codes.size(), 4 * large_codes.size(),
              reinterpret_cast<char*>(large_codes.data()));
  recording::decode_field(*block.grid, {1, small_codes, large_codes}, 0);
}

void read_origin_policy(std::string_view text) {
  const service::OriginPolicy policy(consume_token(text, '\n'), "node");
  const std::string host = consume_token(text, '\n');
  policy.is_host_allowed(host);
  policy.is_origin_allowed(text, host);
}

void read_input(std::string_view bytes) {
  static const std::map<std::string, std::function<void(std::string_view)>> kReaders{
      {"scenario", [](auto text) { read_scenario(text, {}); }},
      {"override", [](auto text) { read_scenario("duration_ms = 1", {std::string(text)}); }},
      {"sweep", [](auto text) { sweep::plan_sweep(write_input_file(".toml", text)); }},
      {".mrk.json", [](auto text) { simulation::read_markups(write_input_file(".mrk.json", text)); }},
      {".fcsv", [](auto text) { simulation::read_markups(write_input_file(".fcsv", text)); }},
      {"model",
       [](auto payload) {
         anatomy::deserialise_model(compress_with_signature("G-Heart model 3\n", payload));
       }},
      {"image",
       [](auto payload) { io::deserialise_image(compress_with_signature("G-Heart image 1\n", payload)); }},
      {"carp", read_carp},
      {"blocks", read_blocks},
      {"field", read_field},
      {"site", read_origin_policy}};
  const std::string kind = consume_token(bytes, '\n');
  if (kReaders.contains(kind)) return kReaders.at(kind)(bytes);
  for (const char* extension :
       {".nii", ".nii.gz", ".nrrd", ".mha", ".tif", ".dcm", ".stl", ".obj", ".ply", ".gltf"})
    if (kind == extension) read_anatomy(write_input_file(kind, bytes));
}

}  // namespace
}  // namespace gheart

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  std::filesystem::create_directory(gheart::get_scratch_directory());
  try {
    gheart::read_input({data, size});
  } catch (const gheart::InputError&) {
  } catch (const gheart::CorruptFileError&) {
  }
  std::filesystem::remove_all(gheart::get_scratch_directory());
  return 0;
}
