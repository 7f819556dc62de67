#include "client/qt/state/navigation.hpp"

#include <QSettings>
#include <cmath>

namespace gheart::viewer {

Navigation::Navigation(Connection& connection, Session& session, const ViewController& view_controller)
    : connection_(connection), session_(session), view_controller_(view_controller) {
  connect(&connection, &Connection::opened, this, &Navigation::join_session);
  connect(&connection, &Connection::received, this, [this](const ReceivedMessage& incoming) {
    const v1::Error& reason = incoming.message.left();
    // Connection reports these two codes itself when the stream closes.
    if (!incoming.message.has_left() || reason.code() == v1::Error::UNAUTHENTICATED ||
        reason.code() == v1::Error::UNAVAILABLE)
      return;
    Q_EMIT connection_.notification_raised(QString::fromStdString(reason.message()), true);
    navigate_to(std::nullopt);
  });
}

void Navigation::open(const Link& link) {
  connection_.open(link);
  navigate_to(link.session.toStdString());
}

void Navigation::navigate_to(const std::optional<std::string>& session) {
  target_session_id_ = session;
  session_.reset_for_session(session);
  Q_EMIT target_changed();
  join_session();
}

void Navigation::create_session(v1::CreateSessionRequest request, QObject* context,
                                const Connection::ErrorHandler& on_error) {
  request.set_command_id(generate_random_key());
  connection_.send_request(
      request, context, [this](const v1::Reply& reply) { navigate_to(reply.session().id()); }, on_error);
}

void Navigation::join_session() {
  connection_.send([this](v1::ClientMessage& message) {
    message.mutable_leave();
    if (!target_session_id_) return;
    v1::Join& join = *message.mutable_join();
    join.set_session(*target_session_id_);
    join.set_name(QSettings().value("name").toString().toStdString());
    join.set_client_key(client_key_);
    *join.mutable_size() = compute_image_size();
    if (session_.get_image().isNull()) return;
    if (session_.get_local_viewer().following()) return join.set_stance(v1::Join::FOLLOW);
    join.set_stance(session_.is_presenting() ? v1::Join::AUTOMATIC : v1::Join::ALONE);
    *join.mutable_view() = view_controller_.get_requested_view();
    *join.mutable_playback() = view_controller_.get_playback();
    join.mutable_playback()->set_time_ms(session_.get_frame().time_ms());
  });
}

void Navigation::set_viewer_name(const QString& name) {
  QSettings().setValue("name", name);
  connection_.send([&](auto& message) { message.set_rename(name.toStdString()); });
}

void Navigation::resize_image(QSizeF logical_size, double pixel_ratio) {
  if (logical_size.isEmpty() || (logical_size == logical_size_ && pixel_ratio == pixel_ratio_)) return;
  logical_size_ = logical_size;
  pixel_ratio_ = pixel_ratio;
  if (target_session_id_)
    connection_.send([this](auto& message) { *message.mutable_resize() = compute_image_size(); });
}

v1::PictureSize Navigation::compute_image_size() const {
  const v1::Description& limits = connection_.get_description();
  const double width = logical_size_.width();
  const double height = logical_size_.height();
  const double scale = std::min({pixel_ratio_, std::sqrt(limits.comfortable_pixels() / (width * height)),
                                 limits.max_picture_side() / std::max(width, height)});
  v1::PictureSize size;
  size.set_width(std::max(1, qRound(width * scale)));
  size.set_height(std::max(1, qRound(height * scale)));
  return size;
}

}  // namespace gheart::viewer
