#include "client/qt/state/trace_pages.hpp"

#include <cmath>

namespace gheart::viewer {

TracePages::TracePages(Connection& connection, const Session& session)
    : connection_(connection), session_(session) {
  connect(&session, &Session::changed, this, &TracePages::refresh_rows);
  connect(&session, &Session::frame_changed, this, &TracePages::refresh_rows);
  connect(&session, &Session::cleared, this, [this] {
    rows_.Clear();
    cached_page_ = {};
    last_request_key_ = {};
    Q_EMIT changed();
  });
}

double TracePages::get_span_ms() const {
  const v1::Status& status = session_.get_status();
  double span_ms = status.last_ms() <= 250 ? 250 : status.last_ms() <= 500 ? 500 : 1000;
  if (status.has_end_ms()) span_ms = std::min(span_ms, status.end_ms());
  if (status.phase() == v1::Status::FINISHED) span_ms = std::min(span_ms, status.last_ms());
  return std::max(span_ms, 1.0);
}

double TracePages::get_start_ms() const {
  return std::max(0.0, std::ceil(session_.get_frame().time_ms() / get_span_ms()) - 1) * get_span_ms();
}

void TracePages::refresh_rows() {
  if (is_fetching_ || !session_.is_ready() || session_.is_image()) return;
  const double until_ms = get_start_ms() + get_span_ms();
  const PageKey page{session_.get_id(), connection_.get_description().instance(), get_start_ms(),
                     get_span_ms()};
  const auto request_key =
      std::tuple(page, std::min(session_.get_status().last_ms(), until_ms + get_span_ms()),
                 int{session_.get_status().phase()});
  if (std::exchange(last_request_key_, request_key) == request_key) return;

  v1::TracesRequest request;
  request.set_session(session_.get_id());
  request.set_after_ms(page == cached_page_ && rows_.time_ms_size() > 0
                           ? *rows_.time_ms().rbegin()
                           : get_start_ms() - get_span_ms() - 1e-6);
  request.set_until_ms(until_ms);
  if (request.after_ms() >= until_ms) return;
  is_fetching_ = true;
  const auto on_reply = [this, page](const v1::Reply& reply) {
    is_fetching_ = false;
    if (std::get<0>(page) == session_.get_id()) {
      if (std::exchange(cached_page_, page) != page) rows_.Clear();
      const auto& times_ms = reply.traces().time_ms();
      if (!times_ms.empty() && *times_ms.rbegin() < session_.get_status().last_ms()) last_request_key_ = {};
      append_rows(reply.traces());
    }
    refresh_rows();
  };
  // The next status or frame retries the request, so errors are not reported.
  connection_.send_request(request, this, on_reply, [this](const QString&) {
    is_fetching_ = false;
    last_request_key_ = {};
  });
}

void TracePages::append_rows(const v1::Traces& new_rows) {
  const auto extend_series = [this](auto& series_list, const auto& additions) {
    for (int index = 0; index < additions.size(); ++index) {
      // A newly added probe has no earlier values; pad it with NaN.
      v1::Traces::Series& series = index < series_list.size() ? series_list[index] : *series_list.Add();
      series.set_name(additions[index].name());
      series.mutable_values_mv()->Resize(rows_.time_ms_size(), NAN);
      series.mutable_values_mv()->MergeFrom(additions[index].values_mv());
    }
  };
  extend_series(*rows_.mutable_ecg(), new_rows.ecg());
  extend_series(*rows_.mutable_probes(), new_rows.probes());
  extend_series(*rows_.mutable_electrograms(), new_rows.electrograms());
  rows_.mutable_time_ms()->MergeFrom(new_rows.time_ms());
  Q_EMIT changed();
}

}  // namespace gheart::viewer
