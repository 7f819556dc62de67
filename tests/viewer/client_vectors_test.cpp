// Checks the Qt viewer against tests/client_vectors.json. web/tests/client-vectors.test.js does the same for
// the browser client.
#include <doctest/doctest.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/message_differencer.h>

#include <QFile>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <cmath>

#include "client/qt/state/format.hpp"
#include "client/qt/state/viewport_maths.hpp"
#include "tests/support/paths.hpp"

namespace gheart::viewer {
namespace {

constexpr double kVectorTolerance = 1e-9;

/// Calls `check` for each case of the section `name`.
void check_vectors(const char* name, const std::function<void(const QJsonValue&)>& check) {
  QFile file(testing::get_source_directory() / "tests/client_vectors.json");
  REQUIRE(file.open(QFile::ReadOnly));
  const QJsonArray cases = QJsonDocument::fromJson(file.readAll())[name]["cases"].toArray();
  REQUIRE_FALSE(cases.isEmpty());
  for (const QJsonValue vector : cases) {
    INFO(std::string(name), ": ",
         QJsonDocument(vector.toObject()).toJson(QJsonDocument::Compact).toStdString());
    check(vector);
  }
}

void check_text_vectors(const char* name, const std::function<QString(const QJsonValue&)>& format) {
  check_vectors(name, [&](const QJsonValue& vector) {
    CHECK(format(vector).toStdString() == vector["expected"].toString().toStdString());
  });
}

v1::Camera parse_camera(const QJsonValue& value) {
  v1::Camera camera;
  const std::string json = QJsonDocument(value.toObject()).toJson().toStdString();
  REQUIRE(google::protobuf::util::JsonStringToMessage(json, &camera).ok());
  return camera;
}

QPointF parse_point(const QJsonValue& value) { return {value[0].toDouble(), value[1].toDouble()}; }

void check_camera_vectors(const char* name, const std::function<v1::Camera(const QJsonValue&)>& compute) {
  check_vectors(name, [&](const QJsonValue& vector) {
    google::protobuf::util::DefaultFieldComparator comparator;
    comparator.set_float_comparison(google::protobuf::util::DefaultFieldComparator::APPROXIMATE);
    comparator.SetDefaultFractionAndMargin(0, kVectorTolerance);
    google::protobuf::util::MessageDifferencer differencer;
    differencer.set_field_comparator(&comparator);
    const v1::Camera camera = compute(vector);
    CHECK_MESSAGE(differencer.Compare(camera, parse_camera(vector["expected"])), camera.ShortDebugString());
  });
}

TEST_CASE("numbers and labels are formatted as in the shared vectors") {
  check_text_vectors("number", [](const QJsonValue& vector) {
    return format_number(vector["value"].toDouble(), vector["digits"].toInt());
  });
  check_text_vectors("milliseconds", [](const QJsonValue& vector) {
    return format_milliseconds(vector["value"].toDouble());
  });
  check_text_vectors("millivolts", [](const QJsonValue& vector) {
    return format_millivolts(vector["value"].toDouble(NAN));
  });
  check_text_vectors("timeRemaining", [](const QJsonValue& vector) {
    return format_time_remaining(vector["value"].toDouble());
  });
  check_text_vectors("label", [](const QJsonValue& vector) {
    return format_label(vector["value"].toString().toStdString());
  });
}

TEST_CASE("orbit, pan, zoom and standard views match the shared vectors") {
  check_camera_vectors("orbit", [](const QJsonValue& vector) {
    return compute_orbit(parse_camera(vector["camera"]), parse_camera(vector["preset"]),
                         parse_point(vector["drag"]));
  });
  check_camera_vectors("panAndZoom", [](const QJsonValue& vector) {
    return compute_pan_and_zoom(parse_camera(vector["camera"]), parse_camera(vector["preset"]),
                                parse_point(vector["drag"]), vector["zoomFactor"].toDouble(),
                                parse_point(vector["zoomCentre"]));
  });
  check_camera_vectors("standardView", [](const QJsonValue& vector) {
    return make_standard_camera(vector["name"].toString().toStdString());
  });
}

TEST_CASE("strokes are resampled as in the shared vectors") {
  check_vectors("stroke", [](const QJsonValue& vector) {
    QPolygonF stroke;
    for (const QJsonValue point : vector["points"].toArray()) stroke << parse_point(point);
    const QPolygonF points = resample_stroke(stroke);
    REQUIRE(points.size() == vector["expectedCount"].toInt());
    const QJsonObject expected_points = vector["expectedByIndex"].toObject();
    for (const QString& index : expected_points.keys())
      CHECK((points[index.toInt()] - parse_point(expected_points[index])).manhattanLength() <
            kVectorTolerance);
  });
}

TEST_CASE("tool tips and mnemonics are escaped") {
  CHECK(escape_tool_tip("<b>") == "<p>&lt;b&gt;</p>");
  CHECK(escape_mnemonics("R&D") == "R&&D");
}

}  // namespace
}  // namespace gheart::viewer
