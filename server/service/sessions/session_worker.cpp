#include "server/service/sessions/session_worker.hpp"

#include <spdlog/spdlog.h>

#include "server/base/atomic_file.hpp"
#include "server/render/view/view.hpp"
#include "server/service/rpc_error.hpp"
#include "server/service/sessions/heart_source.hpp"
#include "server/service/viewport_tools.hpp"

namespace gheart::service {
namespace {

render::Scene make_newest_readable_scene(SceneSource& source, bool with_scan) {
  const recording::FrameRange frames = source.get_timeline().frames;
  for (std::int64_t frame = frames.end - 1;; --frame) {
    try {
      return source.make_scene(frame, 0, with_scan);
    } catch (const CorruptFileError&) {
      if (frame == frames.first) throw;
    }
  }
}

}  // namespace

SessionWorker::SessionWorker(v1::SessionRecord record, SessionPaths paths, ServiceOptions options,
                             std::shared_ptr<SessionWorker> predecessor,
                             std::move_only_function<void() const> on_change)
    : record_(std::move(record)),
      paths_(std::move(paths)),
      options_(std::move(options)),
      on_change_(std::move(on_change)) {
  state_.detail = "Opening";
  thread_ = std::thread([this, predecessor = std::move(predecessor)]() mutable {
    if (predecessor) std::exchange(predecessor, nullptr)->stop_and_wait();
    run_thread();
  });
}

SessionWorker::~SessionWorker() {
  request_stop();
  thread_.join();
}

WorkerState SessionWorker::get_state() const {
  const std::scoped_lock lock(mutex_);
  return state_;
}

void SessionWorker::request_stop() {
  const std::scoped_lock lock(mutex_);
  is_stop_requested_ = true;
  state_changed_.notify_all();
}

void SessionWorker::stop_and_wait() {
  request_stop();
  std::unique_lock lock(mutex_);
  state_changed_.wait(lock, [this] { return state_.has_exited; });
}

void SessionWorker::run_thread() {
  try {
    if (record_.kind() == v1::SessionEntry::LIVE) {
      execute_run();
    } else if (record_.kind() == v1::SessionEntry::RECORDING) {
      poll_recording();
    } else {
      publish_source(make_image_source(record_.outside_path().empty()
                                           ? io::deserialise_image(read_file(paths_.get_image_path()))
                                           : io::read_image(record_.outside_path()),
                                       record_.scenario().view()));
      update_state([](WorkerState& state) { state.is_finished = true; });
    }
  } catch (const std::exception& failure) {
    const std::string message = to_error(failure).message();
    spdlog::warn("Session {} failed: {}", paths_.root.filename().string(), message);
    update_state([&](WorkerState& state) {
      state.failure = std::current_exception();
      state.detail = message;
    });
  }
  update_state([this](WorkerState& state) {
    state.has_exited = true;
    state.is_stepping = false;
    tasks_.clear();
  });
}

void SessionWorker::poll_recording() {
  const auto reader = std::make_shared<recording::RunReader>(
      record_.outside_path().empty() ? paths_.get_run_path() : std::filesystem::path(record_.outside_path()));
  v1::View view = record_.scenario().view();
  if (!view.has_preset()) {
    view = sanitise_view(reader->get_scenario().view(), true);
    view.MergeFrom(record_.scenario().view());
  }
  const auto source = std::make_shared<HeartSource>(reader, reader->get_anatomy(), view);
  source->load_run_directory();
  publish_source(source);
  // Another process may resume a finished run at any time, so polling continues until the worker stops.
  std::pair<recording::FrameRange, bool> current{reader->get_frame_range(),
                                                 source->get_timeline().is_growing};
  while (true) {
    update_state([&](WorkerState& state) {
      state.is_stepping = current.second;
      state.is_finished = !current.second;
    });
    for (const auto previous = current; current == previous;
         current = {reader->get_frame_range(), reader->is_being_written()}) {
      std::unique_lock lock(mutex_);
      if (state_changed_.wait_for(lock, std::chrono::milliseconds(200),
                                  [this] { return is_stop_requested_; }))
        return;
      lock.unlock();
      reader->refresh();
    }
    source->load_run_directory();
  }
}

void SessionWorker::publish_source(const std::shared_ptr<SceneSource>& source) {
  const auto make_subject = [&](bool with_scan) {
    const render::Scene scene = make_newest_readable_scene(*source, with_scan);
    auto subject = std::make_shared<v1::Subject>(source->get_subject());
    *subject->mutable_scene() = render::describe_scene(scene);
    subject->set_radius_mm(scene.radius_mm);
    add_viewport_tools(*subject);
    *subject->mutable_view() = sanitise_view(source->get_default_view(), with_scan);
    return subject;
  };
  const auto subject = make_subject(true);
  const auto without_scan = source->has_scan() ? make_subject(false) : subject;
  update_state([&](WorkerState& state) {
    state.source = source;
    state.subject = subject;
    state.subject_without_scan = without_scan;
    state.detail.clear();
  });
}

void SessionWorker::update_state(const std::function<void(WorkerState&)>& change) {
  {
    const std::scoped_lock lock(mutex_);
    change(state_);
    state_changed_.notify_all();
  }
  on_change_();
}

}  // namespace gheart::service
