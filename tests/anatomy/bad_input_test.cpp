#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include <cstring>
#include <format>

#include "server/anatomy/file_info.hpp"
#include "server/base/join.hpp"
#include "server/io/input_file.hpp"
#include "tests/anatomy/common.hpp"

namespace gheart::anatomy::test {
namespace {

/// Returns everything that any library writes to standard error while `action` runs.
std::string capture_stderr(const std::function<void()>& action) {
  const testing::TemporaryDirectory directory;
  const int saved_stderr = dup(STDERR_FILENO);
  std::FILE* log = std::fopen((directory / "log").c_str(), "w");
  dup2(fileno(log), STDERR_FILENO);
  action();
  dup2(saved_stderr, STDERR_FILENO);
  close(saved_stderr);
  std::fclose(log);
  return read_file(directory / "log");
}

/// Returns the error from `describe_file` for sample `name` with `old_text` replaced by `new_text`.
std::string capture_error_after_replacement(const char* name, const std::string& old_text,
                                            const std::string& new_text,
                                            const io::ReadOptions& options = {}) {
  const fs::path file = get_samples_directory() / name;
  const std::string original = read_file(file);
  REQUIRE(original.find(old_text) != std::string::npos);
  write_file(file, std::string(original).replace(original.find(old_text), old_text.size(), new_text));
  std::string error_message = capture_input_error([&] { describe_file(file, options); });
  write_file(file, original);
  return error_message;
}

/// Returns the decompressed payload of a serialised model, without its signature line.
std::string decompress_model(const std::string& stored) {
  const std::string_view frame = std::string_view(stored).substr(stored.find('\n') + 1);
  std::string payload(ZSTD_getFrameContentSize(frame.data(), frame.size()), ' ');
  REQUIRE(ZSTD_decompress(payload.data(), payload.size(), frame.data(), frame.size()) == payload.size());
  return payload;
}

template <class... Numbers>
std::string pack_bytes(Numbers... numbers) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&numbers), sizeof numbers), ...);
  return bytes;
}

}  // namespace

TEST_CASE("an empty or truncated file of any format is rejected, and no output contains the patient's name") {
  std::string error_messages;
  std::vector<std::string> accepted;
  const std::string stderr_output = capture_stderr([&] {
    for (const fs::path& file : fs::recursive_directory_iterator(get_samples_directory())) {
      // These formats have no count or end marker, so truncation is detected only when their surface or data
      // are used.
      if (fs::is_directory(file) || io::has_extension(file, ".obj") || io::has_extension(file, ".raw") ||
          io::has_extension(file, ".bin"))
        continue;
      const bool is_slice =
          fs::is_directory(file.parent_path()) && file.parent_path().parent_path() != get_samples_directory();
      const std::string original = read_file(file);
      for (const double fraction : {0.0, 0.02, 0.1, 0.23, 0.37, 0.5, 0.64, 0.8, 0.93}) {
        write_file(file, original.substr(0, std::size_t(fraction * double(original.size()))));
        const std::string error_message =
            capture_input_error([&] { describe_file(is_slice ? file.parent_path() : file); });
        if (error_message == "accepted") accepted.push_back(std::format("{} at {}", file.string(), fraction));
        error_messages += error_message + "\n";
      }
      write_file(file, original);
    }
  });
  CHECK(std::format("{}", join(accepted, "\n")) == "");
  CHECK(error_messages == ContainsText{"is empty"});
  CHECK(error_messages != ContainsText{"Quillfeather"});
  CHECK(stderr_output != ContainsText{"Quillfeather"});
}

TEST_CASE("a patient's name in a header or file name does not appear in the model") {
  for (const char* name : {"images/Quillfeather.nii", "images/Quillfeather.nrrd", "images/Quillfeather.mha",
                           "images/Quillfeather", "other/Quillfeather"}) {
    const fs::path file = get_samples_directory() / name;
    const std::string image =
        std::format(" image: '{}'", (get_samples_directory() / "images/Quillfeather").string());
    const ModelPointer model = build_from_file(file, "labels {tissue: '1'}" + image);
    CHECK(join_warnings(*model) + format_model_report(*model) + decompress_model(serialise(*model, true)) !=
          ContainsText{"Quillfeather"});
    CHECK(capture_input_error([&] { build_from_file(file, "labels {tissue: '9'}"); }) !=
          ContainsText{"Quillfeather"});
  }
}

TEST_CASE("a missing DICOM slice is rejected") {
  const testing::TemporaryDirectory directory;
  fs::copy(get_samples_directory() / "images/Quillfeather", directory.get_path());
  fs::remove(directory / "Quillfeather1");
  CHECK(capture_input_error([&] { io::read_image(directory.get_path()); }) ==
        ContainsText{"slice is missing: slices 3 and 4 are 3 mm apart, and the others 1.5 mm"});
}

TEST_CASE("a header that declares an oversized image or zero spacing is rejected") {
  const ContainsText oversized_error{"declares 65536 x 65536 x 65536 voxels"};
  CHECK(capture_error_after_replacement("images/Quillfeather.nrrd", "12 10 8", "65536 65536 65536") ==
        oversized_error);
  CHECK(capture_error_after_replacement("images/Quillfeather.mha", "12 10 8", "65536 65536 65536") ==
        oversized_error);
  CHECK(capture_error_after_replacement("images/Quillfeather.vtk", "12 10 8", "65536 65536 65536") ==
        oversized_error);
  CHECK(capture_error_after_replacement("images/Quillfeather.vti", "0 11 0 9 0 7",
                                        "0 65535 0 65535 0 65535") == oversized_error);
  CHECK(capture_error_after_replacement("images/Quillfeather.nii", pack_bytes<short, short, short>(12, 10, 8),
                                        pack_bytes<short, short, short>(32767, 32767, 32767)) ==
        ContainsText{"declares 32767 x"});
  const ContainsText truncated_error{"truncated"};
  for (const char* name : {"images/Quillfeather.nrrd", "images/Quillfeather_zlib.mha",
                           "images/Quillfeather.mhd", "images/Quillfeather.vtk"})
    CHECK(capture_error_after_replacement(name, "12 10 8", "1000 1000 1000") == truncated_error);
  const ContainsText zero_spacing_error{"spacing that is zero"};
  CHECK(capture_error_after_replacement("images/Quillfeather.nrrd", "(0,0,1.5)", "(0,0,0)") ==
        zero_spacing_error);
  CHECK(capture_error_after_replacement("images/Quillfeather.mha", "0.5 1 1.5", "0.5 0 1.5") ==
        zero_spacing_error);
  CHECK(capture_error_after_replacement("images/Quillfeather.vtk", "0.5 1 1.5", "0.5 0 1.5") ==
        zero_spacing_error);
  CHECK(capture_error_after_replacement("images/Quillfeather.vti", "0.5 1 1.5", "0.5 0 1.5") ==
        zero_spacing_error);
  CHECK(capture_error_after_replacement("images/Quillfeather.nii", pack_bytes(0.5F, 1.0F, 1.5F),
                                        pack_bytes(0.5F, 0.0F, 1.5F)) == zero_spacing_error);
  CHECK(capture_error_after_replacement("images/Quillfeather/Quillfeather0", "1\\0.5", "0\\0.0") ==
        zero_spacing_error);
}

TEST_CASE("invalid labels and sizes are rejected with a message that states the cause") {
  const fs::path file = get_samples_directory() / "images/Quillfeather.nii";
  const auto capture_build_error = [&](const std::string& settings) {
    return capture_input_error([&] { build_from_file(file, settings); });
  };
  CHECK(capture_build_error("labels {lv_wall: '7'}") ==
        "anatomy.labels.lv_wall: no structure in the file has label 7; the labels present are 1, 2");
  CHECK(capture_build_error("labels {lv_wall: '1' scar: '1'}") == ContainsText{"also assigned to lv_wall"});
  CHECK(capture_build_error("labels {lv_blood: '1'}") ==
        ContainsText{"none of the file's labels (1, 2) is mapped to muscle"});
  CHECK(capture_build_error("preset: 'mmwhs'") == ContainsText{"anatomy.preset: none of"});
  CHECK(capture_build_error("labels {lv_wall: '1'} units: 'm'") == ContainsText{"implausible for a heart"});
  CHECK(capture_build_error("labels {lv_wall: '1'} units: 'um'") == ContainsText{"implausible for a heart"});
  CHECK(capture_build_error("labels {tissue: '2'} spacing_mm: 4") == ContainsText{"no cell of a 4 mm grid"});
  CHECK(capture_error_after_replacement("surfaces/Quillfeather.obj", "f 1 ", "f 99 ") ==
        ContainsText{"uses point 98"});
  CHECK(capture_error_after_replacement("surfaces/Quillfeather.obj", "v 0.3", "v nan") ==
        ContainsText{"not a finite position"});
  CHECK(capture_error_after_replacement("surfaces/Quillfeather_text.ply", "\n3 0 ", "\n3 99 ") ==
        ContainsText{"uses point 99"});
  CHECK(capture_error_after_replacement("volumes/Quillfeather_text.vtk", "\n0 4 8 12", "\n0 4 80000 12") ==
        ContainsText{"corrupt"});
  CHECK(capture_error_after_replacement("volumes/Quillfeather.pts", "300.0", "300,0") ==
        ContainsText{"line 2 of the .pts file"});
}

TEST_CASE("a file cannot reference files outside ReadOptions::root_directory") {
  const ContainsText outside_error{"outside the permitted input directory"};
  for (const char* name :
       {"images/Quillfeather.nhdr", "images/Quillfeather.mhd", "surfaces/Quillfeather.gltf"}) {
    const fs::path file = get_samples_directory() / name;
    CHECK(capture_input_error([&] { describe_file(file, {get_samples_directory()}); }) == "accepted");
    CHECK(capture_input_error([&] { describe_file(file, {file.parent_path()}); }) == outside_error);
    CHECK(capture_input_error([&] {
            build_from_text(std::format("file: '{}'", file.string()), "", {{file.parent_path()}});
          }) == outside_error);
  }
  const io::ReadOptions confined{get_samples_directory() / "images"};
  const std::string raw_path = "../other/voxels.raw";
  for (const char* name : {"images/Quillfeather.nhdr", "images/Quillfeather.mhd"})
    for (const std::string& reference :
         {(get_samples_directory() / "other/voxels.raw").string(), "LIST\n" + raw_path,
          std::string("../other/v%02d.raw 1 8 1"), std::string("../absent")})
      CHECK(capture_error_after_replacement(name, raw_path, reference, confined) == outside_error);

  const testing::TemporaryDirectory directory;
  fs::create_symlink(get_samples_directory() / "images/Quillfeather.nii", directory / "link.nii");
  CHECK(capture_input_error([&] { describe_file(directory / "link.nii", {directory.get_path()}); }) ==
        outside_error);
  CHECK(capture_input_error([&] { describe_file(directory.get_path(), {directory.get_path()}); }) ==
        outside_error);
  REQUIRE(mkfifo((directory / "pipe.nii").c_str(), 0600) == 0);
  CHECK(capture_input_error([&] { describe_file(directory / "pipe.nii"); }) ==
        ContainsText{"not a regular file"});
}

}  // namespace gheart::anatomy::test
