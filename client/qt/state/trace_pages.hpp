#pragma once

#include "client/qt/state/session.hpp"

namespace gheart::viewer {

/// Traces are displayed one page (time window) at a time. Only the rows of the displayed frame's page and of
/// the previous page are stored, which bounds memory use.
class TracePages : public QObject {
  Q_OBJECT
 public:
  TracePages(Connection& connection, const Session& session);

  const v1::Traces& get_rows() const { return rows_; }
  /// The page is shorter early in a run, for higher time resolution.
  double get_span_ms() const;
  double get_start_ms() const;

 Q_SIGNALS:
  void changed();

 private:
  void refresh_rows();
  void append_rows(const v1::Traces& new_rows);

  Connection& connection_;
  const Session& session_;
  v1::Traces rows_;
  /// Session ID, server instance, start time and time span of the cached rows.
  using PageKey = std::tuple<std::string, std::string, double, double>;
  PageKey cached_page_;
  /// Page, simulated time and phase of the last request, to avoid duplicate requests.
  std::tuple<PageKey, double, int> last_request_key_;
  bool is_fetching_ = false;
};

}  // namespace gheart::viewer
