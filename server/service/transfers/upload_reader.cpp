#include "server/service/transfers/upload_reader.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>

#include "gheart/v1/store.pb.h"
#include "kernels/core/error.hpp"
#include "server/anatomy/file_info.hpp"
#include "server/anatomy/model.hpp"
#include "server/base/atomic_file.hpp"
#include "server/base/directory_lock.hpp"
#include "server/base/subprocess.hpp"
#include "server/export/surface_map_file.hpp"
#include "server/service/rpc_error.hpp"
#include "server/service/transfers/upload_preview.hpp"
#include "server/simulation/simulation.hpp"

namespace gheart::service {
namespace {

constexpr unsigned kReaderTimeoutS = 300;
constexpr std::int64_t kReaderMaxBytes = std::int64_t{8} << 30;

v1::Uploaded run_reader_process(const UploadedFiles& files, v1::ReaderTask task,
                                const ServiceOptions& options, const std::stop_token& stop_token = {}) {
  task.set_folder(files.directory);
  task.set_file(files.input);
  const auto scratch_directory = create_temporary_directory(files.directory.parent_path());
  write_file(scratch_directory->get_path() / "task", task.SerializeAsString());
  v1::Reply reply;
  // Parser diagnostics may contain a patient's name, so the child's output is discarded.
  Subprocess reader({options.executable, std::string(kUploadReaderCommand), scratch_directory->get_path()},
                    Subprocess::Streams::kDiscarded);
  const bool has_succeeded = reader.wait_for_exit(stop_token);
  throw_if_cancelled(stop_token);
  if (!has_succeeded || !reply.ParseFromString(read_file(scratch_directory->get_path() / "reply")))
    throw InputError("The file could not be read: it is corrupt, or parsing it exceeds 8 GiB or 5 minutes.");
  if (reply.has_error()) throw RpcError(reply.error().code(), reply.error().message());
  return reply.uploaded();
}

void set_process_limits() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  alarm(kReaderTimeoutS);
  const rlimit no_core_dump{0, 0};
  const rlimit byte_limit{kReaderMaxBytes, kReaderMaxBytes};
  setrlimit(RLIMIT_CORE, &no_core_dump);
  setrlimit(RLIMIT_FSIZE, &byte_limit);
#ifndef GHEART_SANITIZED  // Sanitizers reserve terabytes of address space.
  setrlimit(RLIMIT_DATA, &byte_limit);
#endif
}

void write_surface_activation(const v1::ReaderTask& task, const io::ReadOptions& read_options) {
  const v1::ActivateSurfaceRequest& request = task.activate_surface();
  // GPU initialisation would take longer than the computation.
  simulation::SurfaceQuery query{
      .velocity_m_per_s = {request.velocity_m_per_s().begin(), request.velocity_m_per_s().end()},
      .units = request.units(),
      .device = Device::kCpu};
  for (const v1::Vec3& position : request.sources_mm())
    query.sources_mm.emplace_back(position.x(), position.y(), position.z());
  exporting::write_surface_map(task.output(),
                               simulation::compute_surface_activation(task.file(), query, read_options));
}

v1::Uploaded execute_reader_task(const v1::ReaderTask& task) {
  const io::ReadOptions read_options{task.folder()};
  v1::Uploaded uploaded;
  if (task.has_scenario()) {
    const v1::Scenario& scenario = task.scenario();
    const std::int64_t bytes_per_brick = simulation::estimate_required_bytes(scenario, 1 << 20) >> 20;
    const auto model =
        anatomy::build_model(scenario.anatomy(), scenario.fibres(),
                             {.read_options = read_options,
                              .uses_cache = false,
                              .max_cell_count = task.run_memory_bytes() / bytes_per_brick * kBrickCells});
    write_file(task.output(), anatomy::serialise(*model));
    return uploaded;
  }
  if (task.has_activate_surface()) {
    write_surface_activation(task, read_options);
    return uploaded;
  }
  if (!task.output().empty()) {
    write_file(task.output(), io::serialise(io::read_image(task.file(), read_options)));
    return uploaded;
  }
  const anatomy::FileInfo info = anatomy::describe_file(task.file(), read_options);
  uploaded.set_text(info.text);
  uploaded.set_json(info.json);
  uploaded.set_grey(info.kind == anatomy::FileKind::kGreyImage);
  uploaded.set_unambiguous(info.is_unambiguous);
  if (uploaded.grey() || info.kind == anatomy::FileKind::kLabels)
    add_preview(io::read_image(task.file(), read_options), uploaded);
  return uploaded;
}

}  // namespace

v1::Uploaded describe_upload(const UploadedFiles& files, const ServiceOptions& options) {
  return run_reader_process(files, {}, options);
}

void convert_upload(const UploadedFiles& files, const std::filesystem::path& image,
                    const ServiceOptions& options) {
  v1::ReaderTask task;
  task.set_output(image);
  run_reader_process(files, task, options);
}

void build_upload(const UploadedFiles& files, const v1::Scenario& scenario,
                  const std::filesystem::path& model, const ServiceOptions& options) {
  v1::ReaderTask task;
  *task.mutable_scenario() = scenario;
  task.set_output(model);
  task.set_run_memory_bytes(options.run_memory_bytes);
  run_reader_process(files, task, options);
}

void activate_upload(const UploadedFiles& files, const v1::ActivateSurfaceRequest& request,
                     const std::filesystem::path& surface, const ServiceOptions& options,
                     const std::stop_token& stop_token) {
  v1::ReaderTask task;
  *task.mutable_activate_surface() = request;
  task.set_output(surface);
  run_reader_process(files, task, options, stop_token);
}

void run_upload_reader(const std::filesystem::path& scratch_directory) {
  set_process_limits();
  v1::ReaderTask task;
  if (!task.ParseFromString(read_file(scratch_directory / "task")))
    throw InputError("the task file is not a valid ReaderTask");
  v1::Reply reply;
  try {
    v1::Uploaded uploaded = execute_reader_task(task);
    *reply.mutable_uploaded() = std::move(uploaded);
  } catch (const std::exception& failure) {
    *reply.mutable_error() = to_error(failure);
  }
  write_file(scratch_directory / "reply", reply.SerializeAsString());
}

}  // namespace gheart::service
