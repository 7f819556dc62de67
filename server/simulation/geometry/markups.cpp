#include "server/simulation/geometry/markups.hpp"

#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>
#include <strings.h>

#include <algorithm>
#include <cmath>
#include <format>
#include <sstream>

#include "server/settings/settings.hpp"

namespace gheart::simulation {
namespace {

using Json = google::protobuf::Value;

constexpr std::size_t kMaxMarkupPoints = 1000;

const Json& get_json_member(const Json& object, const char* name) {
  const auto match = object.struct_value().fields().find(name);
  return match == object.struct_value().fields().end() ? Json::default_instance() : match->second;
}

/// Old versions of Slicer encode the coordinate system as a number.
glm::dvec3 get_lps_signs(const std::string& coordinate_system) {
  if (coordinate_system == "LPS" || coordinate_system == "1") return {1, 1, 1};
  if (coordinate_system == "RAS" || coordinate_system == "0") return {-1, -1, 1};
  throw InputError("the markups' coordinate system must be LPS or RAS");
}

/// `unit` is a unit code, or a list that starts with one.
double parse_markup_unit_mm(const Json& unit) {
  const std::string& code =
      unit.list_value().values().empty() ? unit.string_value() : unit.list_value().values(0).string_value();
  if (code.empty() || code == "mm") return 1;
  if (code == "um") return 1e-3;
  throw InputError("the markups' unit must be mm or um");
}

Polyline parse_control_points(const Json& markup) {
  const std::string& coordinate_system = get_json_member(markup, "coordinateSystem").string_value();
  const glm::dvec3 factor = get_lps_signs(coordinate_system.empty() ? "LPS" : coordinate_system) *
                            parse_markup_unit_mm(get_json_member(markup, "coordinateUnits"));
  Polyline points;
  int point_number = 0;
  for (const Json& point : get_json_member(markup, "controlPoints").list_value().values()) {
    ++point_number;
    const std::string& status = get_json_member(point, "positionStatus").string_value();
    if (status == "undefined" || status == "preview" || status == "missing") continue;
    if (!status.empty() && status != "defined")
      throw InputError(std::format("control point {} has an unknown positionStatus", point_number));
    const auto& xyz = get_json_member(point, "position").list_value().values();
    if (xyz.size() != 3 || !std::ranges::all_of(xyz, [](const Json& v) { return v.has_number_value(); }))
      throw InputError(std::format("control point {} needs a position of three numbers", point_number));
    points.push_back(factor *
                     glm::dvec3(xyz[0].number_value(), xyz[1].number_value(), xyz[2].number_value()));
  }
  return points;
}

std::vector<Polyline> parse_markups_json(const std::string& text) {
  Json root;
  if (!google::protobuf::util::JsonStringToMessage(text, &root).ok())
    throw InputError("the file is not valid JSON in UTF-8, as 3D Slicer saves markups");
  std::vector<Polyline> lines;
  for (const Json& markup : get_json_member(root, "markups").list_value().values()) {
    const std::string& type = get_json_member(markup, "type").string_value();
    Polyline points = parse_control_points(markup);
    if (type == "Fiducial") {
      for (const glm::dvec3& point : points) lines.push_back({point});
    } else if (type != "Line" && type != "Curve" && type != "ClosedCurve") {
      throw InputError("only point lists, lines and curves can be read from markups");
    } else if (!points.empty()) {
      if (type == "ClosedCurve") points.push_back(points.front());
      lines.push_back(points);
    }
  }
  return lines;
}

/// Rows start with "id,x,y,z". Without a header the coordinate system is RAS, as in the versions that wrote
/// none.
std::vector<Polyline> parse_fcsv(const std::string& text) {
  std::vector<Polyline> lines;
  std::string coordinate_system = "RAS";
  std::istringstream rows(text);
  std::string row;
  for (int line_number = 1; std::getline(rows, row); ++line_number) {
    if (row.find_first_not_of(" \t\r,") == std::string::npos) continue;
    if (row.starts_with("# CoordinateSystem")) {
      std::ranges::replace(row, ',', ' ');
      std::istringstream(row.substr(row.find('=') + 1)) >> coordinate_system;
    }
    if (row.starts_with('#')) continue;
    std::istringstream fields(row.substr(row.find(',') + 1) + ",");
    glm::dvec3 point;
    for (int axis = 0; axis < 3; ++axis) {
      char comma = 0;
      if (!(fields >> point[axis] >> comma) || comma != ',')
        throw InputError(std::format("line {} of the markups must start with id,x,y,z", line_number));
    }
    lines.push_back({get_lps_signs(coordinate_system) * point});
  }
  return lines;
}

}  // namespace

std::vector<Polyline> read_markups(const std::filesystem::path& file) {
  std::string text;
  try {
    text = settings::read_settings_file(file);
  } catch (const InputError& error) {
    throw InputError("cannot read the file" + std::string(error.what()).substr(file.string().size()));
  }
  if (constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF"; text.starts_with(kByteOrderMark))
    text.erase(0, kByteOrderMark.size());
  std::vector<Polyline> lines =
      strcasecmp(file.extension().c_str(), ".fcsv") == 0 ? parse_fcsv(text) : parse_markups_json(text);
  std::size_t point_count = 0;
  for (const Polyline& line : lines) point_count += line.size();
  if (point_count == 0) throw InputError("the file holds no markups with placed points");
  if (point_count > kMaxMarkupPoints)
    throw InputError(
        std::format("markups may have at most {} points, not {}", kMaxMarkupPoints, point_count));
  return lines;
}

}  // namespace gheart::simulation
