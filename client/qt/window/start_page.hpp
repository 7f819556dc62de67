#pragma once

#include <QListWidget>

#include "client/qt/state/state.hpp"

namespace gheart::viewer {

/// Lists the server's sessions and examples as cards with thumbnails.
class StartPage : public QWidget {
 public:
  explicit StartPage(State& state);

 protected:
  void showEvent(QShowEvent*) override { refresh_cards(); }

 private:
  QListWidget* add_card_section(const QString& heading,
                                const std::function<void(const std::string&)>& on_selected);
  void refresh_cards();
  void show_sessions(const v1::SessionList& list);
  void show_examples(const v1::Description& description);

  State& state_;
  QListWidget* sessions_;
  QListWidget* examples_;
  bool is_request_pending_ = false;
};

}  // namespace gheart::viewer
