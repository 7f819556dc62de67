#pragma once

#include "gheart/v1/service.pb.h"
#include "server/io/image/image.hpp"

namespace gheart::service {

/// Sets `uploaded.preview_jpeg` to three orthogonal slices through the centre of the non-zero voxels. Unless
/// `uploaded.grey`, labels are coloured as listed in `uploaded.label_colours`. Does not use GL.
void add_preview(const io::Image& image, v1::Uploaded& uploaded);

}  // namespace gheart::service
