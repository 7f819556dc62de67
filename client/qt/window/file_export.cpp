#include "client/qt/window/file_export.hpp"

#include <QFileDialog>
#include <QProgressDialog>

#include "client/qt/network/transfers.hpp"

namespace gheart::viewer {
namespace {

void download_with_progress(State& state, QWidget* window, const google::protobuf::Message& payload,
                            const QString& path) {
  auto* progress = new QProgressDialog("The server is making the file…", "Cancel", 0, 0, window);
  progress->setWindowTitle("Saving");
  progress->setAttribute(Qt::WA_ShowWithoutActivating);
  progress->setAutoReset(false);
  progress->setMinimumDuration(500);
  progress->setValue(0);
  QObject::connect(progress, &QProgressDialog::canceled, progress, &QObject::deleteLater);
  QElapsedTimer elapsed_timer;
  elapsed_timer.start();
  QObject::connect(
      &state.connection, &Connection::received, progress,
      [progress, elapsed_timer](const ReceivedMessage& incoming) {
        const double fraction = incoming.message.progress();
        if (fraction <= 0) return;
        progress->setMaximum(100);
        progress->setValue(qRound(100 * fraction));
        progress->setLabelText("Drawing the video, " +
                               format_time_remaining(1e-3 * static_cast<double>(elapsed_timer.elapsed()) *
                                                     (1 - fraction) / fraction));
      });
  const auto finish_download = [progress, &state](const QString& message, bool is_error) {
    progress->deleteLater();
    Q_EMIT state.connection.notification_raised(message, is_error);
  };
  download_file(
      state.connection, payload, path, progress, [=] { finish_download("Saved " + path, false); },
      [=](const QString& error_message) { finish_download(error_message, true); });
}

/// `make_request` receives the selected file's extension, which is one of those in `filters`.
template <class RequestFactory>
void save_as(State& state, QWidget* window, const QString& name, const QStringList& filters,
             const RequestFactory& make_request) {
  auto* dialog = new QFileDialog(window, "Save the " + name);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->setAcceptMode(QFileDialog::AcceptSave);
  dialog->setNameFilters(filters);
  const auto apply_filter = [dialog](const QString& filter) {
    dialog->setDefaultSuffix(filter.section('.', -1).chopped(1));
  };
  QObject::connect(dialog, &QFileDialog::filterSelected, dialog, apply_filter);
  apply_filter(filters.first());
  dialog->selectFile("gheart-" + name + '.' + dialog->defaultSuffix());
  QObject::connect(dialog, &QFileDialog::fileSelected, window, [=, &state](const QString& path) {
    const QString suffix = QFileInfo(path).suffix().toLower();
    if (filters.filter("(*." + suffix + ')').isEmpty())
      return Q_EMIT state.connection.notification_raised(
          "Nothing was saved. The file must be one of: " + filters.join(", "), true);
    download_with_progress(state, window, make_request(suffix), path);
  });
  dialog->open();
}

/// Scales the current shot to `width`. Both sides are even, as video encoding requires.
v1::Shot make_scaled_shot(const State& state, double width) {
  v1::Shot shot = state.view_controller.get_current_shot();
  v1::PictureSize& size = *shot.mutable_size();
  const double longest_side = std::max(size.width(), size.height());
  const double scale =
      std::min(width / size.width(), state.connection.get_description().max_picture_side() / longest_side);
  size.set_width(2 * std::max(1, qRound(size.width() * scale / 2)));
  size.set_height(2 * std::max(1, qRound(size.height() * scale / 2)));
  return shot;
}

v1::ExportRequest make_export_request(const State& state) {
  v1::ExportRequest request;
  request.set_session(state.session.get_id());
  return request;
}

}  // namespace

void save_image(State& state, QWidget* window) {
  v1::DrawRequest request;
  request.set_session(state.session.get_id());
  *request.mutable_shot() = make_scaled_shot(state, 2.0 * state.session.get_frame().size().width());
  save_as(state, window, "image", {"PNG (*.png)", "JPEG (*.jpg)"}, [request](const QString& suffix) {
    v1::DrawRequest format_request = request;
    format_request.set_png(suffix == "png");
    return format_request;
  });
}

void save_video(State& state, QWidget* window) {
  v1::ExportRequest request = make_export_request(state);
  v1::ExportRequest::Film& video = *request.mutable_film();
  *video.mutable_shot() = make_scaled_shot(state, 960);
  const v1::Status& status = state.session.get_status();
  video.mutable_shot()->set_time_ms(std::max(status.first_ms(), state.traces.get_start_ms()));
  video.set_until_ms(std::min(status.last_ms(), state.traces.get_start_ms() + state.traces.get_span_ms()));
  save_as(state, window, "video", {"MP4 (*.mp4)", "GIF (*.gif)"}, [request](const QString& suffix) {
    v1::ExportRequest format_request = request;
    format_request.mutable_film()->set_gif(suffix == "gif");
    return format_request;
  });
}

void save_surface(State& state, QWidget* window, const v1::Surface& surface) {
  v1::ExportRequest request = make_export_request(state);
  *request.mutable_mesh()->mutable_surface() = surface;
  request.mutable_mesh()->set_time_ms(state.session.get_frame().time_ms());
  const QStringList formats{"STL (*.stl)", "PLY (*.ply)",         "OBJ (*.obj)",
                            "VTK (*.vtp)", "Binary glTF (*.glb)", "glTF (*.gltf)"};
  save_as(state, window, "surface", formats, [request](const QString& suffix) {
    v1::ExportRequest format_request = request;
    format_request.mutable_mesh()->set_format(suffix.toStdString());
    return format_request;
  });
}

void save_export(State& state, QWidget* window, const QString& name, const QString& filter,
                 v1::Done* (v1::ExportRequest::*select_export_kind)()) {
  v1::ExportRequest request = make_export_request(state);
  (request.*select_export_kind)();
  save_as(state, window, name, {filter}, [request](const QString&) { return request; });
}

}  // namespace gheart::viewer
