#include <format>

#include "server/base/text/strings.hpp"
#include "server/io/readers.hpp"

namespace gheart::io {
namespace {

constexpr std::size_t kMaxHeaderBytes = 1 << 20;
/// MetaIO copies values into fixed buffers of this size.
constexpr std::size_t kMaxMetaValueLength = 250;

std::string normalise_key(std::string_view text) {
  std::string key = to_lower_case(text);
  std::erase(key, ' ');
  return key;
}

/// Expands a pattern such as "slice%03d.raw 1 40 1" into file names.
std::vector<std::string> expand_file_pattern(const std::vector<std::string_view>& tokens) {
  const std::string pattern(tokens[0]);
  const std::size_t start = pattern.find('%');
  const std::size_t end = pattern.find_first_not_of("0123456789", start + 1);
  std::array<int, 3> range{};
  for (std::size_t k = 0; k < 3 && tokens.size() >= 4; ++k)
    range[k] = parse_number<int>(tokens[k + 1]).value_or(0);
  const double file_count = range[2] == 0 ? 0 : (double(range[1]) - range[0]) / range[2] + 1;
  if (start == std::string::npos || end == std::string::npos || end > start + 3 || pattern[end] != 'd' ||
      pattern.find('%', end) != std::string::npos || file_count < 1 || file_count > 20000)
    throw InputError("the header's data file pattern must have the form 'slice%03d.raw FIRST LAST STEP'");
  const int width = parse_number<int>(pattern.substr(start + 1, end - start - 1)).value_or(1);
  std::vector<std::string> names;
  names.reserve(int(file_count));
  for (int k = 0; k < int(file_count); ++k)
    names.push_back(std::format("{}{:0{}}{}", pattern.substr(0, start), range[0] + k * range[2], width,
                                pattern.substr(end + 1)));
  return names;
}

std::vector<std::string> list_data_file_names(std::string_view value, std::string_view remaining_text) {
  if (value.starts_with("LIST")) {
    std::vector<std::string> names;
    while (!remaining_text.empty())
      if (const std::string_view line = pop_line(remaining_text); !line.empty()) names.emplace_back(line);
    return names;
  }
  if (value.find('%') != std::string::npos) return expand_file_pattern(split_tokens(value));
  return {std::string(value)};
}

}  // namespace

std::vector<double> TextHeader::parse_numbers(const std::string& key) const {
  const std::string text = get_field(key);
  std::vector<double> values;
  for (const std::string_view token : split_tokens(text, " \t(),")) {
    const std::optional<double> value = parse_number<double>(token);
    if (!value) throw InputError(std::format("the header's field {} is not a list of numbers", key));
    values.push_back(*value);
  }
  return values;
}

TextHeader read_text_header(const std::filesystem::path& path, Format format, const ReadOptions& options) {
  const bool is_nrrd = format == Format::kNrrd;
  const std::string prefix = read_bytes(path, kMaxHeaderBytes);
  std::string_view text = strip_byte_order_mark(prefix);
  std::string normalised_text = is_nrrd ? std::string(pop_line(text)) + "\n" : "";
  if (is_nrrd && !normalised_text.starts_with("NRRD"))
    throw InputError("the file does not start with the letters NRRD");
  const std::string data_key = is_nrrd ? "datafile" : "elementdatafile";
  TextHeader header;
  bool is_complete = false;
  while (!text.empty() && !is_complete) {
    const std::string_view line = pop_line(text);
    is_complete = is_nrrd && line.empty() && !has_extension(path, ".nhdr");
    if (line.empty() || (is_nrrd && line.starts_with('#'))) continue;
    // Reject any line that ITK might parse differently, so that it opens only the files validated here.
    const std::size_t separator_index = line.find_first_of(is_nrrd ? ":" : "=:");
    if (separator_index == std::string::npos ||
        line.find_first_of(std::string_view("\r\0", 2)) != std::string::npos)
      throw InputError("the header is corrupt or truncated: it has a line that is not a field");
    const bool is_key_value_pair = is_nrrd && line.substr(separator_index).starts_with(":=");
    const std::string key = (is_key_value_pair ? "=" : "") + normalise_key(line.substr(0, separator_index));
    const std::string_view value =
        trim_whitespace(line.substr(separator_index + (is_key_value_pair ? 2 : 1)));
    if (!is_nrrd && (key.size() > kMaxMetaValueLength || value.size() > kMaxMetaValueLength || value.empty()))
      throw InputError(std::format("the header has a field that is empty or longer than {} characters",
                                   kMaxMetaValueLength));
    if (!header.fields.emplace(key, value).second && !is_key_value_pair)
      throw InputError("the header has a duplicate field");
    if (key != data_key) {
      normalised_text += std::string(line) + "\n";
      continue;
    }
    is_complete = !is_nrrd || value.starts_with("LIST");
    if (!is_nrrd && (value == "LOCAL" || value == "Local" || value == "local")) continue;
    for (const std::string& name : list_data_file_names(value, text)) {
      if (name.empty() || name == "-" || name.starts_with('~') ||
          (!is_nrrd && !std::isgraph(static_cast<unsigned char>(name.back()))))
        throw InputError(
            "the header's data file path must not be empty, be '-', start with '~' or end in a non-printing "
            "character");
      header.data_files.push_back(path.parent_path() / name);
      validate_input_file(header.data_files.back(), options, "the data file referenced by the header");
    }
  }
  if (prefix.size() == kMaxHeaderBytes && (!is_complete || header.get_field(data_key).starts_with("LIST")))
    throw InputError("the header is longer than 1 MiB");
  if (!is_complete && header.data_files.empty())
    throw InputError("the file is truncated: its header is incomplete");
  header.byte_count = std::int64_t(prefix.size() - text.size());
  if (!is_nrrd || header.data_files.empty()) return header;
  // A LIST field specifies the number of axes in each of its files.
  const std::string data_field = header.get_field(data_key);
  const std::vector<std::string_view> tokens = split_tokens(data_field);
  const std::string_view axis_count = tokens.size() == (tokens[0] == "LIST" ? 2 : 5) ? tokens.back() : "";
  header.normalised_text =
      std::format("{}data file: LIST{}{}\n", normalised_text,
                  header.data_files.size() > 1 && axis_count.empty() ? "" : " ",
                  header.data_files.size() == 1 ? header.get_field("dimension") : axis_count);
  for (const std::filesystem::path& file : header.data_files)
    header.normalised_text += absolute(file).string() + "\n";
  return header;
}

}  // namespace gheart::io
