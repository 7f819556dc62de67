#include "client/qt/state/viewport_maths.hpp"

#include <QPainterPath>
#include <algorithm>
#include <cmath>

namespace gheart::viewer {
namespace {

v1::Camera resolve_camera(const v1::Camera& camera, const v1::Camera& preset) {
  v1::Camera resolved;
  resolved.set_zoom(1);
  resolved.MergeFrom(preset);
  resolved.MergeFrom(camera);
  return resolved;
}

}  // namespace

v1::Camera compute_orbit(v1::Camera camera, const v1::Camera& preset, QPointF drag) {
  constexpr double kDegreesPerHeight = 200;
  const v1::Camera current = resolve_camera(camera, preset);
  camera.set_azimuth_deg(std::fmod(current.azimuth_deg() - drag.x() * kDegreesPerHeight, 360));
  camera.set_elevation_deg(std::clamp(current.elevation_deg() + drag.y() * kDegreesPerHeight, -90.0, 90.0));
  return camera;
}

v1::Camera compute_pan_and_zoom(v1::Camera camera, const v1::Camera& preset, QPointF drag, double zoom_factor,
                                QPointF zoom_centre) {
  const v1::Camera current = resolve_camera(camera, preset);
  camera.set_zoom(std::clamp(current.zoom() * zoom_factor, 0.2, 50.0));
  const QPointF pan = zoom_centre + (QPointF(current.pan_x(), -current.pan_y()) + drag - zoom_centre) *
                                        camera.zoom() / current.zoom();
  camera.set_pan_x(std::clamp(pan.x(), -100.0, 100.0));
  camera.set_pan_y(std::clamp(-pan.y(), -100.0, 100.0));
  return camera;
}

v1::Camera make_standard_camera(const std::string& name) {
  v1::Camera camera;
  camera.set_from(name);
  camera.set_azimuth_deg(0);
  camera.set_elevation_deg(0);
  return camera;
}

QPolygonF resample_stroke(const QPolygonF& stroke) {
  constexpr int kMaxStepCount = 120;
  constexpr double kMinStepLength = 0.003;
  QPainterPath path;
  path.addPolygon(stroke);
  const int step_count = std::min(kMaxStepCount, static_cast<int>(path.length() / kMinStepLength));
  QPolygonF points({stroke.first()});
  for (int step = 1; step <= step_count; ++step)
    points << path.pointAtPercent(static_cast<double>(step) / step_count);
  return points;
}

}  // namespace gheart::viewer
