#include "server/service/handlers/query_handler.hpp"

#include <cmath>

#include "embedded/thumbnails.hpp"
#include "kernels/core/error.hpp"
#include "server/service/sessions/scenarios.hpp"

namespace gheart::service {

v1::Description QueryHandler::describe_server(const AuthContext& auth,
                                              const v1::DescribeRequest& request) const {
  v1::Description description;
  description.set_version(GHEART_VERSION);
  description.set_instance(instance_id_);
  description.set_role(auth.role);
  description.set_home_session(auth.session_id.empty() ? components_.sessions.get_default_session_id()
                                                       : auth.session_id);
  description.set_user(auth.user);
  description.set_renderer(components_.render_scheduler.get_renderer_name());
  description.set_comfortable_pixels(components_.render_scheduler.is_software_renderer() ? 1280 * 720
                                                                                         : 3840 * 2160);
  description.set_max_picture_side(kMaxStreamedSide);
  if (auth.role == v1::ROLE_OWNER)
    description.mutable_examples()->Add(get_examples().begin(), get_examples().end());
  if (!request.thumbnails()) return description;
  for (auto& example : *description.mutable_examples())
    example.set_thumbnail_jpeg(
        std::string(embedded::find_file(embedded::list_thumbnails(), example.name() + ".jpg").value_or("")));
  return description;
}

v1::SessionList QueryHandler::list_sessions(const RequestContext& context,
                                            const v1::ListSessionsRequest& request) const {
  v1::SessionList list;
  for (const auto& session : components_.sessions.list_sessions(context.auth)) {
    v1::SessionEntry& entry = *list.add_sessions() = session->get_entry();
    // A thumbnail may show the scan.
    if (request.thumbnails() && context.auth.can_view_scan)
      entry.set_thumbnail_jpeg(session->load_thumbnail());
  }
  return list;
}

v1::Status QueryHandler::get_status(const RequestContext& context, const v1::StatusRequest& request) const {
  return *components_.sessions.get_session(context.auth, request.session())->get_status();
}

v1::Traces QueryHandler::get_traces(const RequestContext& context, const v1::TracesRequest& request) const {
  constexpr int kMaxValues = 64'000;
  if (std::isnan(request.after_ms()) || std::isnan(request.until_ms()))
    throw InputError("after_ms and until_ms must not be NaN");
  const OpenSession opened = open_session(components_, context, request.session());
  return opened.source->get_traces(request.has_after_ms() ? request.after_ms() : -INFINITY,
                                   request.has_until_ms() ? request.until_ms() : INFINITY, kMaxValues);
}

}  // namespace gheart::service
