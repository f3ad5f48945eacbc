// A policy, as a file and as what a client asks of a server.
#include "base/text.h"
#include "fuzz/fuzzing.h"
#include "gate/gate.h"
#include "gate/prompt.h"
#include "policy/explain.h"
#include "policy/made_up_host.h"
#include "policy/narrow.h"
#include "policy/network.h"
#include "policy/node.h"

namespace stockade {
namespace {

constexpr std::string_view kOperators = R"(
mounts = [{ host = "/project/data", guest = "/data" }]
[limits]
memory = "256MiB"
[network]
allow = ["*.example.org:443", "api.example.com"]
[databases.sales]
url = "postgresql://u:${secret:TOKEN}@db.example.com/sales")";
constexpr std::string_view kTools = R"([{"name": "pay", "parameters": {"properties": {
    "amount": {"type": "number"}, "to": {"type": "string"}, "options": {}}}}])";

void RequireSafe(std::string_view message) {
  Require(IsUtf8(message) && !Contains(message, "\x1b"), "a message is fit for a terminal");
}

void TryAsFile(std::string_view text) {
  const Result<Policy> policy = MadeUpHost().Parse(std::string(text));
  const std::string shown = policy.ok() ? Explain(*policy) : policy.failure().message;
  RequireSafe(shown);
  Require(!Contains(shown, "canary-token") || Contains(text, "canary"), "no secret is shown");
  if (!policy.ok()) return;
  Require(Json::Check(Summarise(*policy).Dump()).ok(), "a summary is JSON");
  if (const auto tools = Toolset::Bind(*policy, Value(kTools)); tools.ok()) {
    Prompt(*policy, **tools, "python");
  }
}

void TryAsClient(std::string_view text) {
  static const OuterPolicy kOuter{
      std::make_shared<Policy>(Must(MadeUpHost().Parse(std::string(kOperators)))),
      Must(Node::Read({.data = std::string(kOperators)}))};
  const Result<Policy> got = kOuter.Narrow({.data = std::string(text)});
  if (!got.ok()) return;
  Require(got->limits.memory.value <= Mebibytes(256), "a client raises no limit");
  Require(got->audit_path.empty() && got->image.empty() && got->mcp_servers.empty() &&
              got->secret_files.empty() && got->packages.value.empty(),
          "a client names nothing of the host's");
  for (const Mount& mount : got->mounts) {
    Require(mount.host == "/project/data" && !mount.write, "a client widens no mount");
  }
  Require(got->network->allow.size() == 2 && got->network->rules.empty(), "a client adds no host");
}

}  // namespace

void Try(std::string_view input) {
  TryAsFile(input);
  TryAsClient(input);
}

}  // namespace stockade
