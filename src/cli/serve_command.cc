#include "cli/serve_command.h"

#include <unistd.h>

#include <cstdlib>
#include <functional>
#include <memory>
#include <utility>

#include "base/random_name.h"
#include "base/text.h"
#include "cli/cpus.h"
#include "cli/serve_tenants.h"
#include "cli/stop_signals.h"
#include "cli/tiers.h"
#include "cli/tool_host.h"
#include "environment/host.h"
#include "serve/operator_listener.h"
#include "server/server.h"
#include "server/tenants_file.h"

namespace stockade {
namespace {

constexpr uint16_t kUsualPort = 8700;
constexpr size_t kShortestPublicKey = 16;
constexpr const char* kKeyVariable = "STOCKADE_API_KEY";

template <typename T>
Result<T> Naming(std::string_view option, Result<T> value) {
  if (value.ok()) return value;
  return Failure{ErrorCode::kInvalid, Concat(option, ": ", value.failure().message)};
}

// HOST:PORT, HOST, :PORT or PORT. Port 0 is any that is free.
Result<Endpoint> ParseAddress(std::string_view typed) {
  std::string text(Trim(typed));
  if (!text.empty() && text.find_first_not_of("0123456789") == std::string::npos)
    text.insert(0, ":");
  if (text.starts_with(':') && !text.starts_with("::")) text.insert(0, "127.0.0.1");
  if (text.find("://") != std::string::npos)
    return Failure{ErrorCode::kInvalid, "give HOST:PORT, not a URL"};
  const bool any_port = text.ends_with(":0");
  STOCKADE_TRY(Endpoint endpoint,
               Endpoint::Parse(any_port ? text.substr(0, text.size() - 2) : text, kUsualPort));
  if (any_port) endpoint.port = 0;
  return endpoint;
}

bool IsLoopback(const Host& host) {
  return IsLocalhost(host) ||
         (host.address() && Classify(*host.address()) == AddressClass::kLoopback);
}

Status CheckKeysAreLong(const server::ServerSettings& settings) {
  const auto refuse = [](std::string_view whose) {
    return Failure{ErrorCode::kInvalid, Concat("beyond the loopback, ", whose, " needs at least ",
                                               kShortestPublicKey, " characters")};
  };
  if (settings.operator_key.size() < kShortestPublicKey) return refuse(kKeyVariable);
  for (const server::TenantSettings& tenant : settings.tenants) {
    if (tenant.key.size() < kShortestPublicKey)
      return refuse("the key of " + tenant.policy.policy->tenant);
  }
  return {};
}

Result<server::ServerSettings> ReadSettings(const ServeOptions& options, std::string key) {
  if (!server::IsKey(key)) {
    return Failure{
        ErrorCode::kInvalid,
        Concat(kKeyVariable, " is up to 512 letters, digits and signs of ASCII, without spaces")};
  }
  server::ServerSettings settings{.operator_key = std::move(key)};
  STOCKADE_TRY(settings.tenants, LoadTenants(options, settings.operator_key));
  for (const std::string& name : options.hosts) {
    STOCKADE_TRY(const Endpoint named, Naming("--host", Endpoint::Parse(Trim(name), kHttpPort)));
    settings.names.push_back(named.host);
  }
  STOCKADE_TRY(settings.admission.at_once, JobsAtOnce(options.jobs));
  settings.admission.cpu_is_idle = [cpus = UsableCpus()] { return server::HasIdleCpu(cpus); };
  return settings;
}

Result<TlsContext> ReadIdentity(const ServeOptions& options) {
  if (options.certificate.has_value() != options.private_key.has_value()) {
    return Failure{ErrorCode::kInvalid, "--tls-cert and --tls-key go together"};
  }
  return options.certificate ? http::LoadIdentity(*options.certificate, *options.private_key)
                             : TlsContext();
}

// A key that was given is not printed, since logs are kept.
void Announce(const ServeOptions& options, const Endpoint& address, const std::string& made_key) {
  const std::string url = Concat(options.certificate ? "https://" : "http://", address.ToString());
  std::string text = Concat("Stockade is listening on ", url, '\n');
  if (!made_key.empty())
    text += Concat("Key: ", made_key, "  (set ", kKeyVariable, " to choose one)\n");
  text += Concat("Dashboard: ", url, made_key.empty() ? "/" : "/#key=" + made_key, '\n');
  if (options.json)
    text = Json(Json::Object{{"url", url}, {"key", made_key.empty() ? Json() : made_key}}).Dump() +
           '\n';
  (void)WriteAll(STDOUT_FILENO, text);
  if (!options.certificate && !IsLoopback(address.host)) {
    (void)WriteAll(STDERR_FILENO,
                   "stockade: keys and code travel in the clear: pass --tls-cert and --tls-key, or "
                   "put a proxy in front\n");
  }
}

}  // namespace

Result<int> ServeCommand(const ServeOptions& options) {
  const std::string given_key(Trim(environment::Variable(kKeyVariable)));
  unsetenv(kKeyVariable);  // No program that we start needs it.
  STOCKADE_TRY(const std::string made_key, RandomName(given_key.empty() ? 32 : 0));
  STOCKADE_TRY(Endpoint address,
               Naming("--listen", ParseAddress(options.listen.value_or("127.0.0.1"))));
  STOCKADE_TRY(const Duration drain,
               Naming("--drain", ParseDuration(options.drain.value_or("30s"))));
  STOCKADE_TRY(TlsContext identity, ReadIdentity(options));
  STOCKADE_TRY(server::ServerSettings settings, ReadSettings(options, given_key + made_key));
  if (!IsLoopback(address.host)) STOCKADE_CHECK(CheckKeysAreLong(settings));
  STOCKADE_TRY(Fd socket, http::ListenOn(address));

  EventLoop loop;
  bool stopping = false;
  Signal stopped(loop);
  const auto stop = [&] {
    stopping = true;
    stopped.Notify();
  };
  const StopSignals signals(loop, stop);
  std::unique_ptr<ToolHost> tools;
  if (options.sandbox.tools) {
    STOCKADE_TRY(tools, ToolHost::Start(loop, *options.sandbox.tools, stop));
    settings.tools = {*tools->tools().array(), std::bind_front(&ToolHost::Call, tools.get())};
  }
  STOCKADE_TRY(const auto supervisor,
               MakeSupervisor(loop, /*idle_workers=*/4 + settings.tenants.size()));
  const OperatorListener operators(loop, *supervisor, getpid());
  server::Server server(loop, *supervisor, std::move(settings));
  const auto until_stopped = [&]() -> Task<Status> {
    while (!stopping) co_await stopped.Wait();
    co_return Status();
  };
  STOCKADE_CHECK(RunToEnd(
      loop, First(loop, server.Start(std::move(socket), std::move(identity)), until_stopped())));
  if (!stopping) Announce(options, address, made_key);
  STOCKADE_CHECK(RunToEnd(loop, until_stopped()));
  STOCKADE_CHECK(RunToEnd(loop, server.Drain(drain)));
  if (tools && tools->lost()) return *tools->lost();
  return 0;
}

}  // namespace stockade
