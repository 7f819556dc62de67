#include <pthread.h>
#include <pwd.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <format>
#include <print>
#include <sstream>

#include "kernels/core/thread_budget.hpp"
#include "server/base/input_registry.hpp"
#include "server/base/logging.hpp"
#include "server/cli/command.hpp"
#include "server/mpi/job.hpp"
#include "server/service/auth/tokens.hpp"
#include "server/service/grpc/grpc_server.hpp"
#include "server/service/http/http_gateway.hpp"
#include "server/service/service.hpp"
#include "server/service/transfers/upload_reader.hpp"
#include "server/simulation/scenario.hpp"

namespace gheart::cli {
namespace {

constexpr int kDefaultWebPort = 8740;
constexpr int kDefaultGrpcPort = 8840;
constexpr int kMaxPortAttempts = 50;
constexpr unsigned kShutdownTimeoutS = 9;

struct ServeArguments {
  std::string input;
  std::vector<std::string> overrides;
  bool as_image = false;
  bool fresh = false;
  std::optional<int> port;
  std::optional<int> grpc_port;
  std::string data_directory;
  std::string token_file;
  std::string tls_certificate_file;
  std::string tls_key_file;
  bool json_log = false;
  std::string device = "auto";
  double quota_mb = 2048;
  double max_upload_mb = 2048;
  double run_memory_mb = 0;
  service::HttpGatewayOptions gateway;
  service::ServiceOptions service;
};

std::filesystem::path get_default_data_directory() {
  if (const char* data = std::getenv("XDG_DATA_HOME"); data && *data)
    return std::filesystem::path(data) / "gheart";
  if (const char* home = std::getenv("HOME"); home && *home)
    return std::filesystem::path(home) / ".local/share/gheart";
  throw InputError("HOME is not set, so give --data-dir");
}

service::ServiceOptions make_service_options(const ServeArguments& arguments) {
  const auto to_bytes = [](double megabytes) { return static_cast<std::int64_t>(megabytes * (1 << 20)); };
  service::ServiceOptions options = arguments.service;
  options.data_directory = arguments.data_directory.empty() ? get_default_data_directory()
                                                            : std::filesystem::path(arguments.data_directory);
  options.executable = "/proc/self/exe";
  options.device = arguments.device == "cpu"    ? Device::kCpu
                   : arguments.device == "cuda" ? Device::kCuda
                                                : Device::kAuto;
  options.quota_bytes = to_bytes(arguments.quota_mb);
  options.max_upload_bytes = to_bytes(arguments.max_upload_mb);
  options.run_memory_bytes = to_bytes(arguments.run_memory_mb);
  return options;
}

std::string get_host_name() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return host.data();
}

service::HttpGatewayOptions make_gateway_options(const ServeArguments& arguments) {
  service::HttpGatewayOptions options = arguments.gateway;
  if (options.address == "localhost") options.address = "127.0.0.1";
  if (!service::is_numeric_address(options.address))
    throw InputError("--listen takes a numeric address, such as 0.0.0.0");
  options.server_name =
      options.address == "0.0.0.0" || options.address == "::" ? get_host_name() : options.address;
  const bool has_tls = !arguments.tls_key_file.empty();
  if (has_tls == arguments.tls_certificate_file.empty())
    throw InputError("--tls-cert and --tls-key must be given together");
  if (has_tls) {
    options.tls_certificate = settings::read_settings_file(arguments.tls_certificate_file);
    options.tls_key = settings::read_settings_file(arguments.tls_key_file);
  }
  if (!service::is_loopback(options.address) && !has_tls && !options.public_url.starts_with("https://")) {
    throw InputError(
        "a non-loopback --listen address requires TLS: give --tls-cert and --tls-key, or declare a "
        "TLS proxy with --public-url https://NAME. An SSH tunnel needs neither, and no --listen");
  }
  return options;
}

/// An explicit `requested_port` must be available; `default_port` falls back to the next free port.
template <class Server, class Options>
std::unique_ptr<Server> start_server(Options options, std::optional<int> requested_port, int default_port,
                                     service::ServiceInterface& service) {
  for (options.port = requested_port.value_or(default_port);; ++options.port) {
    try {
      return std::make_unique<Server>(options, service);
    } catch (const std::system_error& error) {
      if (requested_port || error.code() != std::errc::address_in_use ||
          options.port >= default_port + kMaxPortAttempts) {
        throw InputError(std::format("cannot listen on {}: {}",
                                     service::format_endpoint(options.address, options.port),
                                     error.code().message()));
      }
    }
  }
}

void print_link(const service::HttpGatewayOptions& options, int port, const std::string& token_to_print) {
  std::string link = options.public_url;
  if (link.empty()) {
    link = std::format("{}://{}", options.tls_key.empty() ? "http" : "https",
                       service::format_endpoint(options.server_name, port));
  }
  if (!link.ends_with('/')) link += '/';
  spdlog::info("The page is on {}, and gRPC on {}.", service::format_endpoint(options.address, port),
               service::format_endpoint(options.address, options.grpc_port));
  if (service::is_loopback(options.address) && options.public_url.empty()) {
    const passwd* user = getpwuid(getuid());
    spdlog::info("From another machine, first run: ssh -N -L {}:{} -L {}:{} {}@{}", port,
                 service::format_endpoint(options.address, port), options.grpc_port,
                 service::format_endpoint(options.address, options.grpc_port), user ? user->pw_name : "USER",
                 get_host_name());
  }
  if (token_to_print.empty()) spdlog::info("Add #token= and the token in your file to this link.");
  std::print("{}{}{}\n", link, token_to_print.empty() ? "" : "#token=", token_to_print);
  std::fflush(stdout);
}

/// Blocks the termination signals in this thread and in threads that it starts, so that `poll_signal`
/// receives them.
class BlockedSignals {
 public:
  BlockedSignals() {
    sigemptyset(&signals_);
    for (const int signal : {SIGINT, SIGTERM, SIGUSR1}) sigaddset(&signals_, signal);
    // SIGHUP stays ignored under nohup.
    if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) {
      std::signal(SIGHUP, SIG_DFL);
      sigaddset(&signals_, SIGHUP);
    }
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
    std::signal(SIGPIPE, SIG_IGN);
  }

  bool poll_signal() const {
    const timespec timeout{0, 100'000'000};
    return sigtimedwait(&signals_, nullptr, &timeout) > 0;
  }

 private:
  sigset_t signals_{};
};

/// Model building cannot be interrupted. All files are written atomically, so a forced exit loses no saved
/// data.
void start_shutdown_timer() {
  std::signal(SIGALRM, [](int) {
    constexpr std::string_view kMessage = "Some threads did not stop within the shutdown timeout; exiting.\n";
    std::ignore = write(STDERR_FILENO, kMessage.data(), kMessage.size());
    _exit(0);
  });
  alarm(kShutdownTimeoutS);
}

void run_server(const ServeArguments& arguments) {
  if (arguments.json_log) enable_json_logging();
  umask(S_IRWXG | S_IRWXO);
  const service::ServiceOptions options = make_service_options(arguments);
  service::HttpGatewayOptions http_options = make_gateway_options(arguments);
  const bool is_token_generated = arguments.token_file.empty();
  const std::string token =
      is_token_generated ? service::generate_token() : service::read_token_file(arguments.token_file);
  register_input(arguments.token_file);
  const BlockedSignals signals;
  const service::DefaultSessionConfig default_session =
      service::make_default_session_config(arguments.input, arguments.overrides, arguments.as_image, options);
  // Files that are read from here on are uploads and sessions, which the server owns.
  set_input_registration(false);

  service::Service service(options, token);
  const auto grpc_server = start_server<service::GrpcServer>(
      service::GrpcOptions{http_options.address, 0, http_options.tls_certificate, http_options.tls_key},
      arguments.grpc_port, kDefaultGrpcPort, service);
  http_options.grpc_port = grpc_server->get_port();
  http_options.adopt_grpc_connection = [&grpc_server](int descriptor) {
    grpc_server->adopt_connection(descriptor);
  };
  const auto http_gateway =
      start_server<service::HttpGateway>(http_options, arguments.port, kDefaultWebPort, service);
  const std::shared_ptr<void> shutdown_guard(nullptr, [&](void*) { service.begin_shutdown(); });
  spdlog::info("Rendering with {}.", service.get_renderer_name());
  const bool is_resumed = service.open_default_session(default_session, arguments.fresh);
  if (is_resumed && default_session.record.kind() == v1::SessionEntry::LIVE)
    spdlog::info("Resuming the previous run of these inputs; --fresh starts a new one.");

  // Delay the link by up to 1 s so that invalid input is reported first, but do not wait for a large model.
  constexpr int kMaxPollsBeforeLink = 10;
  bool is_link_printed = false;
  std::shared_ptr<const v1::Subject> subject;
  for (int poll_count = 0; !signals.poll_signal(); poll_count += !is_link_printed) {
    try {
      if (!subject) {
        subject = service.poll_default_subject();
        if (subject) spdlog::info("Ready: {}.", subject->summary());
      }
    } catch (const settings::SettingError& error) {
      if (default_session.is_from_scenario) throw simulation::add_source_location(error, arguments.input);
      throw;
    }
    if (is_link_printed || (!subject && poll_count < kMaxPollsBeforeLink)) continue;
    print_link(http_options, http_gateway->get_port(), is_token_generated ? token : "");
    is_link_printed = true;
  }
  spdlog::info("Stopping.");
  start_shutdown_timer();
}

/// Sets the options that are absent from the command line from the TOML `file`.
void apply_config(CLI::App& command, const std::string& file) {
  std::string text = settings::read_settings_file(file);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  std::istringstream stream(text);
  for (const CLI::ConfigItem& item : CLI::ConfigTOML().from_config(stream)) {
    CLI::Option* option = command.get_option_no_throw("--" + item.fullname());
    if (!option || !option->get_configurable())
      throw InputError(std::format("{}: {} is not an option of serve", file, item.fullname()));
    if (!option->empty()) continue;
    option->add_result(item.inputs);
    option->run_callback();
  }
}

void define_serve(CLI::App& command) {
  const auto arguments = std::make_shared<ServeArguments>();
  ServeArguments& values = *arguments;
  const auto add_option = [&](const std::string& name, auto& value, const std::string& help) {
    return command.add_option(name, value, help)->capture_default_str();
  };
  const CLI::Range port_range(0, 65535);
  const CLI::Range count_range(1, 100'000);
  const CLI::Range megabytes(0.01, 1e9);
  add_option("input", values.input,
             "A scenario, a run directory, a heart or an image; by default the built-in heart");
  command.add_option("--set", values.overrides, "Changes a setting: KEY=VALUE")->allow_extra_args(false);
  command.add_flag("--image", values.as_image, "Only show a label image, and simulate nothing");
  command.add_flag("--fresh", values.fresh,
                   "Start a new run, even if there is an earlier one of the same inputs");
  command
      .add_option(
          "--port", values.port,
          std::format("HTTP port; by default {} or the next free port; 0 selects any", kDefaultWebPort))
      ->check(port_range);
  command
      .add_option(
          "--grpc-port", values.grpc_port,
          std::format("gRPC port; by default {} or the next free port; 0 selects any", kDefaultGrpcPort))
      ->check(port_range);
  add_option("--data-dir", values.data_directory,
             "Directory of the sessions; by default ~/.local/share/gheart");
  add_option("--listen", values.gateway.address, "The address of both ports; beyond loopback it needs TLS");
  add_option("--public-url", values.gateway.public_url,
             "Externally visible URL, such as https://lab.example/heart/");
  add_option("--token-file", values.token_file, "File with the owner's token; by default a random token");
  add_option("--tls-cert", values.tls_certificate_file, "A PEM certificate chain, for both ports");
  add_option("--tls-key", values.tls_key_file, "Its PEM key");
  add_option("--identity-header", values.gateway.identity_header,
             "The header in which a sign-on proxy names the user");
  add_option("--device", values.device, "Device that runs simulations and extracts surfaces")
      ->check(CLI::IsMember({"auto", "cpu", "cuda"}));
  add_option("--threads", values.service.threads, "Threads per run or other task; 0 uses all cores")
      ->check(CLI::Range(0, 4096));
  add_option("--quota-mb", values.quota_mb, "Disk quota for each live run; its oldest frames are dropped")
      ->check(megabytes);
  add_option("--run-memory-mb", values.run_memory_mb, "Memory limit per run; 0 uses the available memory")
      ->check(CLI::Range(0.0, 1e9));
  add_option("--max-upload-mb", values.max_upload_mb, "Maximum upload size")->check(megabytes);
  add_option("--max-viewers", values.service.max_viewers, "Maximum number of concurrent streams")
      ->check(count_range);
  add_option("--max-sessions", values.service.max_sessions, "Maximum number of sessions, open or closed")
      ->check(count_range);
  add_option("--max-running", values.service.max_running, "Maximum number of runs that step concurrently")
      ->check(count_range);
  add_option("--keep-days", values.service.keep_days,
             "Deletes unsaved sessions unused for this many days; 0 disables deletion")
      ->check(CLI::Range(0.0, 1e5));
  command.add_flag("--json-log", values.json_log, "Log one JSON object a line");
  const auto config = std::make_shared<std::string>();
  command
      .add_option("--config", *config,
                  "A TOML file of these options, such as `port = 8000`; the command line wins")
      ->check(CLI::ExistingFile)
      ->configurable(false);
  command.callback([arguments, config, &command] {
    if (!config->empty()) apply_config(command, *config);
    set_thread_budget(arguments->service.threads);
    mpi::run_on_root_rank([&](RankGroup* ranks) {
      arguments->service.ranks = ranks;
      run_server(*arguments);
    });
  });
}

void define_upload_reader(CLI::App& command) {
  const auto scratch_directory = std::make_shared<std::string>();
  command.group("")->add_option("directory", *scratch_directory)->required();
  command.callback([scratch_directory] {
    set_input_registration(false);
    service::run_upload_reader(*scratch_directory);
  });
}

const Command kServe("serve", "Shows a simulation, a recording or an image in the browser, and over gRPC",
                     define_serve);
const Command kUploadReader(std::string(service::kUploadReaderCommand), "Reads an upload for serve",
                            define_upload_reader);

}  // namespace
}  // namespace gheart::cli
