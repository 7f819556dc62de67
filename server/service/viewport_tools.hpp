#pragma once

#include "gheart/v1/service.pb.h"

namespace gheart::service {

/// Appends the tool descriptions to `subject.tools`. Their radii depend on `subject.radius_mm` and
/// `subject.spacing_mm`, which must be set.
void add_viewport_tools(v1::Subject& subject);

/// Converts `use` to an event whose settings are not yet resolved or range-checked. Throws InputError if
/// `tool_id` is not a STEER tool, `cells_mm` is empty or a required `radius_mm` is absent.
v1::Event make_tool_event(const v1::ToolUse& use);

}  // namespace gheart::service
