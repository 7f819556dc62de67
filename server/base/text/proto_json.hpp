#pragma once

#include <string>

namespace google::protobuf {
class Message;
}

namespace gheart {

/// Returns indented JSON with the proto field names. Zero-valued fields are included and unset fields
/// omitted.
std::string to_json(const google::protobuf::Message& message);

}  // namespace gheart
