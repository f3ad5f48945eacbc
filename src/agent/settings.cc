#include "agent/settings.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/json.h"
#include "base/text.h"

namespace stockade::agent {
namespace {

constexpr std::string_view kOwnPrograms = "/.stockade/bin";

}  // namespace

Status Settings::Configure(std::string_view head) {
  STOCKADE_TRY(const Json given, Json::Parse(head));
  const Json& variables = given["variables"];
  if (variables.object() == nullptr || given["watch"].array() == nullptr) {
    return Failure{ErrorCode::kProtocol, "the configuration is incomplete"};
  }
  python = given["python"].StringOr("");
  node = given["node"].StringOr("");
  snapshot = given["snapshot"].StringOr("");
  zygote = given["zygote"].IsTrue();
  if (const Json::Array* modules = given["preload"].array()) {
    for (const Json& name : *modules) preload.emplace_back(name.StringOr(""));
  }
  network = given["network"];
  copies = given["copies"];
  guard = given["guard"];
  output_limit = static_cast<size_t>(given["output"].IntegerOr(0));
  for (const Json& mount : *given["watch"].array()) {
    writable_mounts.emplace_back(mount.StringOr(""));
  }

  // A policy that sets PATH must not lose `tool`.
  path = variables["PATH"].StringOr("/usr/local/bin:/usr/bin:/bin");
  if (path.find(kOwnPrograms) == std::string::npos) path += Concat(":", kOwnPrograms);
  environment.push_back(Concat("PATH=", path));
  for (const auto& [name, value] : *variables.object()) {
    if (name != "PATH") environment.push_back(Concat(name, "=", value.StringOr("")));
  }
  return {};
}

std::string Settings::FindProgram(const std::string& name) const {
  if (name.find('/') != std::string::npos) return name;
  for (std::string_view rest = path; !rest.empty();) {
    const std::string_view folder = rest.substr(0, rest.find(':'));
    rest.remove_prefix(std::min(rest.size(), folder.size() + 1));
    std::string file = Concat(folder.empty() ? "." : folder, "/", name);
    struct stat about{};
    if (stat(file.c_str(), &about) == 0 && S_ISREG(about.st_mode) &&
        access(file.c_str(), X_OK) == 0) {
      return file;
    }
  }
  return "";
}

}  // namespace stockade::agent
