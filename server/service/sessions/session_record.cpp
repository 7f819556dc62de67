#include "server/service/sessions/session_record.hpp"

#include <google/protobuf/util/json_util.h>

#include "server/base/atomic_file.hpp"

namespace gheart::service {

std::optional<v1::SessionRecord> read_session_record(const SessionPaths& paths) {
  if (!std::filesystem::exists(paths.get_record_path())) return std::nullopt;
  v1::SessionRecord record;
  if (!google::protobuf::util::JsonStringToMessage(read_file(paths.get_record_path()), &record).ok())
    throw CorruptFileError("session.json is corrupt or was written by a later version");
  return record;
}

void write_session_record(const SessionPaths& paths, v1::SessionRecord& record) {
  record.set_last_used(get_unix_time_s());
  std::string json;
  if (!google::protobuf::util::MessageToJsonString(record, &json).ok())
    throw std::runtime_error("the session record cannot be serialised as JSON");
  write_file(paths.get_record_path(), json);
}

}  // namespace gheart::service
