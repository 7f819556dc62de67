#include "server/service/viewport_tools.hpp"

#include <algorithm>
#include <format>
#include <string>

#include "kernels/core/error.hpp"

namespace gheart::service {
namespace {

/// The fields of v1::Tool that do not follow from its action or the subject.
struct ToolDefinition {
  const char* id;
  const char* label;
  const char* hint;
  /// The Qt viewer reserves F and L.
  const char* shortcut;
  const char* icon_path;
  v1::Tool::Action action = v1::Tool::STEER;
  v1::Tool::Gesture gesture = v1::Tool::CLICK;
  bool is_default = false;
  /// For a human heart; 0 if the tool has no radius.
  double radius_mm = 0;
  /// The last two are set for STEER tools only.
  const char* confirmation = "";
  void (*fill_event)(const v1::ToolUse&, v1::Event&) = nullptr;
};

void fill_sphere(const v1::ToolUse& use, v1::Shape& shape) {
  *shape.mutable_sphere_mm()->mutable_center() = use.cells_mm(0);
  shape.mutable_sphere_mm()->set_radius(use.radius_mm());
}

void fill_stimulus_event(const v1::ToolUse& use, v1::Event& event) {
  fill_sphere(use, *event.mutable_stimulus()->mutable_shape());
}

void fill_probe_event(const v1::ToolUse& use, v1::Event& event) {
  *event.mutable_probe()->mutable_position_mm() = use.cells_mm(0);
}

void fill_lesion_event(const v1::ToolUse& use, v1::Event& event) {
  event.mutable_region()->set_kind("lesion");
  v1::Shape& shape = *event.mutable_region()->mutable_shape();
  *(use.cells_mm_size() > 1 ? shape.mutable_line_mm() : shape.mutable_points_mm()) = use.cells_mm();
  shape.set_radius_mm(use.radius_mm());
}

void fill_ischemia_event(const v1::ToolUse& use, v1::Event& event) {
  event.mutable_region()->set_kind("ischemia");
  fill_sphere(use, *event.mutable_region()->mutable_shape());
}

constexpr ToolDefinition kToolDefinitions[] = {
    {.id = "inspect",
     .label = "Inspect",
     .hint = "Click to read the values there",
     .shortcut = "I",
     .icon_path = "M12 3v4M12 17v4M3 12h4M17 12h4M12 6a6 6 0 1 0 0 12 6 6 0 0 0 0 -12z",
     .action = v1::Tool::INSPECT},
    {.id = "stimulate",
     .label = "Stimulate",
     .hint = "Click the tissue to stimulate it",
     .shortcut = "S",
     .icon_path = "M13 3 5 13.5h6L10.5 21 19 10.5h-6z",
     .is_default = true,
     .radius_mm = 3,
     .confirmation = "Stimulated",
     .fill_event = fill_stimulus_event},
    {.id = "probe",
     .label = "Probe",
     .hint = "Click to record the voltage there",
     .shortcut = "P",
     .icon_path = "M3 17h4V6c3 1 6 .5 8 3s1 8 6 8",
     .confirmation = "Probe placed",
     .fill_event = fill_probe_event},
    {.id = "ablate",
     .label = "Ablate",
     .hint = "Draw a line across the tissue",
     .shortcut = "A",
     .icon_path = "M4 20l1-4L16.5 4.5a2.1 2.1 0 0 1 3 3L8 19zM14 7l3 3",
     .gesture = v1::Tool::STROKE,
     .radius_mm = 2,
     .confirmation = "Ablated",
     .fill_event = fill_lesion_event},
    {.id = "ischemia",
     .label = "Ischemia",
     .hint = "Click to cut off the blood supply",
     .shortcut = "M",
     .icon_path = "M9 4c4-1 5 2 8 3s4 5 2 8-3 5-8 5-7-3-7-8 2-7 5-8zM10 11h.1M14 14h.1",
     .radius_mm = 15,
     .confirmation = "Made ischemic",
     .fill_event = fill_ischemia_event},
    {.id = "pace",
     .label = "Try pacing",
     .hint = "Drag a pacing site over the tissue",
     .shortcut = "T",
     .icon_path = "M6 17.5h.1M5 11a8 8 0 0 1 8 8M5 5a14 14 0 0 1 14 14",
     .action = v1::Tool::TRY_PACING,
     .gesture = v1::Tool::DRAG},
    {.id = "annotate",
     .label = "Annotate",
     .hint = "Click to leave a note for everyone",
     .shortcut = "N",
     .icon_path = "M4 5h16v11h-9l-4 4v-4H4zM8 9h8M8 12h5",
     .action = v1::Tool::ANNOTATE},
};

/// Scales `human_radius_mm` down for a subject whose bounding radius is under 25 mm, to at least two grid
/// spacings, and rounds it to two significant digits.
double scale_tool_radius_mm(double human_radius_mm, const v1::Subject& subject) {
  constexpr double kFullScaleRadiusMm = 25;
  const double scale = std::min(1.0, subject.radius_mm() / kFullScaleRadiusMm);
  return std::stod(std::format("{:.2g}", std::max(scale * human_radius_mm, 2 * subject.spacing_mm())));
}

/// States the preconditions of the RPC that `tool.action` calls.
void fill_tool_availability(v1::Tool& tool) {
  const bool needs_run = tool.action() == v1::Tool::STEER;
  const bool needs_tissue = needs_run || tool.action() == v1::Tool::TRY_PACING;
  tool.set_min_role(tool.action() == v1::Tool::INSPECT ? v1::ROLE_VIEW : v1::ROLE_CONTROL);
  tool.add_session_kinds(v1::SessionEntry::LIVE);
  if (!needs_run) tool.add_session_kinds(v1::SessionEntry::RECORDING);
  if (!needs_tissue) tool.add_session_kinds(v1::SessionEntry::IMAGE);
  if (needs_run) tool.add_excluded_phases(v1::Status::FAILED);
}

}  // namespace

void add_viewport_tools(v1::Subject& subject) {
  for (const ToolDefinition& definition : kToolDefinitions) {
    v1::Tool& tool = *subject.add_tools();
    tool.set_id(definition.id);
    tool.set_label(definition.label);
    tool.set_hint(definition.hint);
    tool.set_shortcut(definition.shortcut);
    tool.set_icon_path(definition.icon_path);
    tool.set_action(definition.action);
    tool.set_gesture(definition.gesture);
    tool.set_is_default(definition.is_default);
    tool.set_confirmation(definition.confirmation);
    if (definition.radius_mm > 0) tool.set_radius_mm(scale_tool_radius_mm(definition.radius_mm, subject));
    fill_tool_availability(tool);
  }
}

v1::Event make_tool_event(const v1::ToolUse& use) {
  const auto* definition = std::ranges::find_if(
      kToolDefinitions, [&](const ToolDefinition& candidate) { return use.tool_id() == candidate.id; });
  if (definition == std::end(kToolDefinitions) || !definition->fill_event)
    throw InputError("tool_use.tool_id: must be the id of a tool whose action is STEER");
  if (use.cells_mm().empty()) throw InputError("tool_use.cells_mm: must hold at least one position");
  if (definition->radius_mm > 0 && !use.has_radius_mm())
    throw InputError(std::format("tool_use.radius_mm: is required for the tool {}", definition->id));
  v1::Event event;
  definition->fill_event(use, event);
  return event;
}

}  // namespace gheart::service
