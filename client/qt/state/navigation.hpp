#pragma once

#include <QSizeF>

#include "client/qt/state/view_controller.hpp"

namespace gheart::viewer {

/// Tracks this window's session, and rejoins it with the same view and playback after every reconnection.
class Navigation : public QObject {
  Q_OBJECT
 public:
  Navigation(Connection& connection, Session& session, const ViewController& view_controller);

  void open(const Link& link);
  /// An empty `session` selects the link's default session; std::nullopt selects the start page.
  void navigate_to(const std::optional<std::string>& session);
  const std::optional<std::string>& get_target_session_id() const { return target_session_id_; }
  /// Creates a session and navigates to it.
  void create_session(v1::CreateSessionRequest request, QObject* context,
                      const Connection::ErrorHandler& on_error = {});

  void set_viewer_name(const QString& name);
  /// Requests `logical_size` times `pixel_ratio` pixels, limited by the server's `comfortable_pixels` and
  /// `max_picture_side`.
  void resize_image(QSizeF logical_size, double pixel_ratio);

 Q_SIGNALS:
  void target_changed();

 private:
  void join_session();
  v1::PictureSize compute_image_size() const;

  Connection& connection_;
  Session& session_;
  const ViewController& view_controller_;
  std::optional<std::string> target_session_id_;
  const std::string client_key_ = generate_random_key();
  QSizeF logical_size_{768, 768};
  double pixel_ratio_ = 1;
};

}  // namespace gheart::viewer
