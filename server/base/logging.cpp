#include "server/base/logging.hpp"

#include <google/protobuf/util/json_util.h>
#include <google/protobuf/wrappers.pb.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include "kernels/core/log.hpp"

namespace gheart {
namespace {

class JsonMessageFormatter final : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& entry, const std::tm&, spdlog::memory_buf_t& line) override {
    google::protobuf::StringValue text;
    text.set_value(std::string(entry.payload.data(), entry.payload.size()));
    std::string quoted;
    if (!google::protobuf::util::MessageToJsonString(text, &quoted).ok()) quoted = "null";
    line.append(quoted.data(), quoted.data() + quoted.size());
  }
  std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<JsonMessageFormatter>();
  }
};

}  // namespace

void initialise_logging() {
  spdlog::set_default_logger(spdlog::stderr_color_mt("gheart"));
  set_log_handler([](std::string_view message) { spdlog::warn("{}", message); });
}

void enable_json_logging() {
  auto formatter = std::make_unique<spdlog::pattern_formatter>(spdlog::pattern_time_type::utc);
  formatter->add_flag<JsonMessageFormatter>('*').set_pattern(
      R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%*})");
  spdlog::set_formatter(std::move(formatter));
}

}  // namespace gheart
