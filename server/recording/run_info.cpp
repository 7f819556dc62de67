// The output of `gheart info` for a run.

#include <array>
#include <format>

#include "server/base/join.hpp"
#include "server/base/text/proto_json.hpp"
#include "server/recording/reader.hpp"

namespace gheart::recording {
namespace {

v1::RunInfo collect_run_info(const RunReader& run) {
  const v1::RunManifest manifest = run.get_manifest();
  const FrameRange frames = run.get_frame_range();
  const std::array<const char*, 4> state_names{run.is_being_written() ? "running" : "interrupted", "stopped",
                                               "failed", "finished"};
  v1::RunInfo info;
  info.set_format("run");
  info.set_format_version(manifest.format_version());
  info.set_version(manifest.version());
  info.set_state(state_names.at(manifest.state()));
  info.set_error(manifest.error());
  info.set_cells(static_cast<double>(run.get_grid()->get_cell_count()));
  for (int axis = 0; axis < 3; ++axis) {
    info.add_dims(run.get_grid()->get_dims()[axis]);
    info.add_spacing_mm(run.get_grid()->get_spacing_mm());
    info.add_origin_mm(run.get_grid()->get_origin_mm()[axis]);
  }
  info.set_simulated_ms(
      std::max(manifest.simulated_ms(), frames.empty() ? 0 : frames.get_time_ms(frames.end - 1)));
  info.set_duration_ms(manifest.scenario().duration_ms());
  info.set_frames(static_cast<double>(frames.get_frame_count()));
  info.set_frame_interval_ms(frames.interval_ms);
  info.set_first_frame_ms(frames.get_time_ms(frames.first));
  info.set_dropped_frames(static_cast<double>(manifest.dropped_frames()));
  for (const double time_ms : run.get_paths().scan_checkpoints()) info.add_checkpoints_ms(time_ms);
  for (const std::string& corruption_error : run.verify_files()) info.add_damage(corruption_error);
  return info;
}

}  // namespace

std::string describe_run(const RunReader& run) {
  const v1::RunInfo info = collect_run_info(run);
  std::string text =
      std::format("Run          format {}, written by G-Heart {}\n", info.format_version(), info.version());
  text += std::format("State        {} at {:g} of {:g} ms{}{}\n", info.state(), info.simulated_ms(),
                      info.duration_ms(), info.error().empty() ? "" : ": ", info.error());
  text += std::format("Grid         {} at {:g} mm, with {:.0f} cells\n", join(info.dims(), " x "),
                      info.spacing_mm(0), info.cells());
  text += info.frames() == 0 ? "Frames       none\n"
                             : std::format("Frames       {:.0f}, every {:g} ms from {:g} ms\n", info.frames(),
                                           info.frame_interval_ms(), info.first_frame_ms());
  if (info.dropped_frames() > 0)
    text += std::format("             {:.0f} earlier ones were dropped at the disk quota\n",
                        info.dropped_frames());
  text += info.checkpoints_ms().empty()
              ? "Checkpoints  none\n"
              : std::format("Checkpoints  at {:g} ms\n", join(info.checkpoints_ms(), " and "));
  if (info.damage().empty()) text += "Files        every checksum matches\n";
  for (const std::string& corruption_error : info.damage())
    text += std::format("Damage       {}\n", corruption_error);
  return text;
}

std::string describe_run_as_json(const RunReader& run) { return to_json(collect_run_info(run)); }

}  // namespace gheart::recording
