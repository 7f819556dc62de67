#include "server/service/handlers/session_handler.hpp"

#include <algorithm>
#include <format>

#include "kernels/core/error.hpp"
#include "server/base/atomic_file.hpp"
#include "server/base/sha256.hpp"
#include "server/service/auth/tokens.hpp"
#include "server/service/sessions/scenarios.hpp"

namespace gheart::service {
namespace {

constexpr std::size_t kMaxSessionNameBytes = 200;
constexpr int kMaxLinks = 100;
constexpr double kDefaultLinkLifetimeS = 86'400;
constexpr double kMaxLinkLifetimeS = 366 * kDefaultLinkLifetimeS;

const std::string& get_scenario_toml(const v1::CreateSessionRequest& request) {
  if (request.example().empty()) return request.scenario_toml();
  if (!request.scenario_toml().empty()) throw InputError("example and scenario_toml are mutually exclusive");
  const auto found = std::ranges::find(get_examples(), request.example(), &v1::Description::Example::name);
  if (found == get_examples().end())
    throw RpcError(v1::Error::NOT_FOUND, "example: no example has this name");
  return found->scenario_toml();
}

v1::Link make_link(const v1::ShareRequest::NewLink& requested, const v1::SessionRecord& record,
                   const std::string& token) {
  const double lifetime_s = requested.has_lifetime_s() ? requested.lifetime_s() : kDefaultLinkLifetimeS;
  if (!(lifetime_s > 0 && lifetime_s <= kMaxLinkLifetimeS))
    throw InputError("lifetime_s: must be above 0, and at most 366 days");
  if (requested.role() != v1::ROLE_VIEW && requested.role() != v1::ROLE_CONTROL)
    throw InputError("role: must be ROLE_VIEW or ROLE_CONTROL");
  if (record.kind() == v1::SessionEntry::IMAGE && !requested.scan())
    throw InputError("scan: must be true for an image session, which contains only a scan");
  if (record.links_size() >= kMaxLinks)
    throw RpcError(v1::Error::RESOURCE_EXHAUSTED,
                   std::format("A session is limited to {} links; revoke one first.", kMaxLinks));
  v1::Link link;
  link.set_id(generate_id());
  link.set_role(requested.role());
  link.set_scan(requested.scan());
  link.set_expires(get_unix_time_s() + lifetime_s);
  link.set_token(compute_sha256_hex(token));
  return link;
}

}  // namespace

v1::SessionEntry SessionHandler::create_session(const RequestContext& context,
                                                const v1::CreateSessionRequest& request) const {
  validate_text(request.name(), "name", kMaxSessionNameBytes);
  const auto upload = request.upload().empty() ? nullptr : components_.uploads.get_upload(request.upload());
  if (request.as_image() && !upload) throw InputError("upload: required with as_image");
  std::unique_ptr<LockedDirectory> directory = components_.sessions.create_session_directory();
  const SessionPaths paths{directory->get_path()};
  v1::SessionRecord record;
  if (request.as_image()) {
    record.set_kind(v1::SessionEntry::IMAGE);
    record.set_name("Image");
    convert_upload(upload->files, paths.get_image_path(), components_.options);
  } else {
    *record.mutable_scenario() =
        parse_remote_scenario(get_scenario_toml(request), upload ? upload->files.input : "",
                              request.open_ended(), components_.options);
    record.set_name(make_session_name(record.scenario()));
    if (upload) {
      build_upload(upload->files, record.scenario(), paths.get_model_path(), components_.options);
      record.mutable_scenario()->mutable_anatomy()->set_file(0, paths.get_model_path());
    }
  }
  if (!request.name().empty()) record.set_name(request.name());
  components_.uploads.erase_upload(request.upload());
  v1::SessionEntry entry =
      components_.sessions.add_session(std::move(directory), std::move(record))->get_entry();
  components_.audit_log.append_entry(context.auth, "create", entry.id());
  return entry;
}

v1::SessionEntry SessionHandler::save_session(const RequestContext& context,
                                              const v1::SaveSessionRequest& request) const {
  validate_text(request.name(), "name", kMaxSessionNameBytes);
  const OpenSession opened = open_session(components_, context, request.session());
  std::unique_ptr<LockedDirectory> directory = components_.sessions.create_session_directory();
  const SessionPaths paths{directory->get_path()};
  opened.worker->save_copy(paths.get_run_path());
  if (const std::string thumbnail = opened.session->load_thumbnail(); !thumbnail.empty())
    write_file(paths.get_thumbnail_path(), thumbnail);
  v1::SessionRecord record;
  record.set_kind(v1::SessionEntry::RECORDING);
  record.set_saved(true);
  record.set_name(request.name().empty() ? opened.record.name() + " (saved)" : request.name());
  *record.mutable_annotations() = opened.record.annotations();
  components_.audit_log.append_entry(context.auth, "save", opened.session->get_id());
  return components_.sessions.add_session(std::move(directory), std::move(record))->get_entry();
}

void SessionHandler::delete_session(const RequestContext& context,
                                    const v1::DeleteSessionRequest& request) const {
  if (request.session().empty()) throw InputError("session: must not be empty");
  const std::shared_ptr<Session> session = components_.sessions.get_session(context.auth, request.session());
  components_.sessions.delete_session(session);
  components_.downloads.erase_session_files(session->get_id());
  components_.audit_log.append_entry(context.auth, "delete", session->get_id());
}

v1::Links SessionHandler::update_links(const RequestContext& context, const v1::ShareRequest& request) const {
  const std::shared_ptr<Session> session = components_.sessions.get_session(context.auth, request.session());
  const std::string token = generate_token();
  const v1::SessionRecord updated_record = session->update_record([&](v1::SessionRecord& record) {
    auto& links = *record.mutable_links();
    const auto is_invalid = [&](const v1::Link& link) {
      return link.id() == request.revoke() || link.expires() < get_unix_time_s();
    };
    links.erase(std::ranges::remove_if(links, is_invalid).begin(), links.end());
    if (request.has_create()) links.Add(make_link(request.create(), record, token));
  });

  v1::Links reply;
  *reply.mutable_links() = updated_record.links();
  for (v1::Link& link : *reply.mutable_links()) link.clear_token();
  if (request.has_revoke())
    components_.audit_log.append_entry(context.auth, "revoke_link", session->get_id());
  if (request.has_create()) {
    v1::Link& new_link = *reply.mutable_links()->rbegin();
    new_link.set_token(token);
    components_.audit_log.append_entry(context.auth, "make_link_" + new_link.id(), session->get_id());
  }
  return reply;
}

}  // namespace gheart::service
