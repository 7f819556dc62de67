#pragma once

#include <optional>

#include "gheart/v1/store.pb.h"
#include "server/service/sessions/session_worker.hpp"

namespace gheart::service {

/// Returns nothing if the directory has no session.json. Throws if it cannot be parsed.
std::optional<v1::SessionRecord> read_session_record(const SessionPaths& paths);

/// Sets `record.last_used` to the current time, and replaces session.json atomically.
void write_session_record(const SessionPaths& paths, v1::SessionRecord& record);

}  // namespace gheart::service
