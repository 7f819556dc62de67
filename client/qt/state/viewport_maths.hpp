// The browser client implements the same functions, and tests/client_vectors.json specifies both.
#pragma once

#include <QPolygonF>

#include "gheart/v1/view.pb.h"

namespace gheart::viewer {

// `preset` supplies the fields that are unset in `camera`. Offsets are in units of the image height, with x
// rightwards and y downwards.
v1::Camera compute_orbit(v1::Camera camera, const v1::Camera& preset, QPointF drag);
/// Pans by `drag`, then zooms by `zoom_factor` about `zoom_centre`, which is relative to the image centre.
v1::Camera compute_pan_and_zoom(v1::Camera camera, const v1::Camera& preset, QPointF drag, double zoom_factor,
                                QPointF zoom_centre);
/// `name` is a choice of Camera.from.
v1::Camera make_standard_camera(const std::string& name);

/// Resamples the non-empty `stroke` at uniform arc length, so that the result is independent of pointer
/// speed.
QPolygonF resample_stroke(const QPolygonF& stroke);

}  // namespace gheart::viewer
