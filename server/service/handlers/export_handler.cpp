#include "server/service/handlers/export_handler.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <limits>

#include "server/export/mesh_files.hpp"
#include "server/io/video/video_writer.hpp"
#include "server/recording/reader.hpp"
#include "server/recording/results.hpp"
#include "server/report/report.hpp"
#include "server/report/surface_file.hpp"
#include "server/service/sessions/scenarios.hpp"
#include "server/simulation/scenario.hpp"

namespace gheart::service {
namespace {

constexpr std::int64_t kDefaultVideoFrameCount = 150;
constexpr std::int64_t kMaxVideoFrameCount = 3000;
constexpr double kVideoFramesPerSecond = 25;

/// Returns the run's scenario as TOML, with its steering as events.
std::string format_replay_scenario(const recording::RunReader& reader) {
  const v1::RunManifest manifest = reader.get_manifest();
  v1::Scenario scenario = manifest.scenario();
  scenario.mutable_events()->MergeFrom(manifest.steering());
  if (scenario.duration_ms() >= kUnlimitedDurationMs)
    scenario.set_duration_ms(std::max(1.0, manifest.simulated_ms()));
  return settings::to_toml(scenario);
}

}  // namespace

JobSteps ExportHandler::prepare_export(const RequestContext& context, const v1::ExportRequest& request,
                                       v1::File& file) const {
  if (request.what_case() == v1::ExportRequest::WHAT_NOT_SET)
    throw InputError(
        "ExportRequest.what is unset; set one of film, mesh, ecg_csv, probes_csv, report or scenario");
  ExportTask task{context, request, open_session(components_, context, request.session()), file};
  if (request.has_film()) return export_video(std::move(task));
  if (request.has_mesh()) return export_mesh(std::move(task));
  if (task.opened.record.kind() == v1::SessionEntry::IMAGE)
    throw RpcError(v1::Error::FAILED_PRECONDITION, "An image session has no traces, report or scenario.");
  if (request.has_ecg_csv() || request.has_probes_csv()) return export_traces(std::move(task));
  return export_report_or_scenario(std::move(task));
}

void ExportHandler::finish_export(const ExportTask& task, const std::string& name, std::string bytes) const {
  task.opened.session->mark_used();
  task.file = offer_download(components_, task.context, task.opened.session->get_id(), name, std::move(bytes),
                             "download_" + name);
}

JobSteps ExportHandler::export_video(ExportTask task) const {
  const v1::ExportRequest::Film& video = task.request.film();
  SceneSource& source = *task.opened.source;
  const ResolvedShot shot = resolve_shot(task.context.auth, source, video.shot(), kMaxStreamedSide);
  const recording::FrameRange frames = source.get_timeline().frames;
  const std::int64_t first = video.shot().has_time_ms() ? shot.frame_index : frames.first;
  if (!(std::abs(video.until_ms()) <= 1e9)) throw InputError("until_ms: must be from -1e9 to 1e9");
  const std::int64_t last =
      video.has_until_ms() ? frames.find_nearest_frame(video.until_ms()) : frames.end - 1;
  if (last < first) throw InputError("until_ms: must not be less than shot.time_ms");
  const std::int64_t stride =
      video.stride() > 0 ? video.stride() : 1 + (last - first) / kDefaultVideoFrameCount;
  const std::int64_t frame_count = 1 + (last - first) / stride;
  if (frame_count > kMaxVideoFrameCount)
    throw InputError(
        std::format("stride: {} gives {} frames; the limit is {}", stride, frame_count, kMaxVideoFrameCount));

  const std::string name = video.gif() ? "film.gif" : "film.mp4";
  const auto scratch_directory = create_temporary_directory(task.opened.session->get_paths().root);
  const std::filesystem::path path = scratch_directory->get_path() / name;
  io::VideoWriter writer(path, shot.size.width, shot.size.height, kVideoFramesPerSecond);
  for (std::int64_t index = 0; index < frame_count; ++index) {
    task.opened.session->mark_used();
    {
      // Scoped, so that a suspended job holds no scene or image.
      const render::Scene scene =
          source.make_scene(first + index * stride, stride, task.context.auth.can_view_scan);
      writer.add_frame(
          render_shot(components_.render_scheduler, task.context, scene, shot, render::QualityLevel::kFine)
              .rgb);
    }
    co_yield static_cast<double>(index + 1) / static_cast<double>(frame_count);
  }
  writer.finish();
  finish_export(task, name, read_file(path));
}

JobSteps ExportHandler::export_mesh(ExportTask task) const {
  const v1::ExportRequest::Mesh& mesh = task.request.mesh();
  const std::string name = "surface." + (mesh.format().empty() ? "stl" : mesh.format());
  if (mesh.format().find_first_of("./") != std::string::npos || !exporting::is_mesh_file(name))
    throw InputError("mesh.format: must be stl, ply, obj, vtp, glb or gltf");
  SceneSource& source = *task.opened.source;
  const render::Scene scene =
      source.make_scene(resolve_frame_index(source, mesh), 0, task.context.auth.can_view_scan);
  const auto scratch_directory = create_temporary_directory(task.opened.session->get_paths().root);
  const std::filesystem::path path = scratch_directory->get_path() / name;
  report::write_scene_surface(path, scene, mesh.surface(), {mesh.values().begin(), mesh.values().end()},
                              "mesh", components_.options.device);
  co_yield 1.0;
  finish_export(task, name, read_file(path));
}

JobSteps ExportHandler::export_traces(ExportTask task) const {
  const bool is_ecg = task.request.has_ecg_csv();
  const v1::Traces traces =
      task.opened.source->get_traces(-INFINITY, INFINITY, std::numeric_limits<int>::max());
  const auto& series = is_ecg ? traces.ecg() : traces.probes();
  if (series.empty())
    throw RpcError(v1::Error::FAILED_PRECONDITION, is_ecg ? "The run has no ECG." : "The run has no probes.");
  finish_export(task, is_ecg ? "ecg.csv" : "probes.csv", recording::format_trace_csv(traces, series));
  co_return;
}

JobSteps ExportHandler::export_report_or_scenario(ExportTask task) const {
  const OpenSession& opened = task.opened;
  if (opened.record.kind() == v1::SessionEntry::LIVE && !opened.worker->get_state().has_exited)
    opened.worker->write_results();
  co_yield 0.5;
  const std::string& external_path = opened.record.outside_path();
  const recording::RunReader reader(external_path.empty() ? opened.session->get_paths().get_run_path()
                                                          : std::filesystem::path(external_path));
  if (task.request.has_scenario()) {
    finish_export(task, "scenario.toml", format_replay_scenario(reader));
    co_return;
  }
  if (!reader.read_summary())
    throw RpcError(v1::Error::FAILED_PRECONDITION, "The run has no report until it stops.");
  finish_export(task, "report.html", report::format_run_report(reader, {.include_3d_images = false}));
}

JobSteps ExportHandler::prepare_surface_activation(const RequestContext& context,
                                                   const v1::ActivateSurfaceRequest& request,
                                                   v1::File& file) const {
  const std::string extension = request.extension().empty() ? ".vtp" : request.extension();
  if (extension != ".vtp" && extension != ".ply" && extension != ".glb")
    throw InputError("extension: must be .vtp, .ply or .glb");
  const auto upload = components_.uploads.get_upload(request.upload());
  const auto scratch_directory = create_temporary_directory(upload->files.directory.parent_path());
  const std::string name = "activation" + extension;
  const std::filesystem::path path = scratch_directory->get_path() / name;
  activate_upload(upload->files, request, path, components_.options, context.stop_token);
  file = offer_download(components_, context, "", name, read_file(path), "download_" + name);
  co_return;
}

}  // namespace gheart::service
