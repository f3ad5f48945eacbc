#include "policy/source.h"

#include <unistd.h>

#include <array>
#include <climits>

#include "base/base64.h"
#include "base/fd.h"
#include "base/text.h"
#include "policy/host_path.h"

namespace stockade {
namespace {

using Option = std::optional<std::string> PolicyOverrides::*;
constexpr std::array<std::pair<std::string_view, Option>, 4> kOptions = {{
    {"timeout", &PolicyOverrides::timeout},
    {"memory", &PolicyOverrides::memory},
    {"cpus", &PolicyOverrides::cpus},
    {"audit", &PolicyOverrides::audit},
}};

using List = std::vector<std::string> PolicyOverrides::*;
constexpr std::array<std::pair<std::string_view, List>, 2> kLists = {{
    {"mounts", &PolicyOverrides::mounts},
    {"allow", &PolicyOverrides::allow},
}};

}  // namespace

Result<PolicySource> PolicySource::Load(const std::string& path) {
  Result<std::string> data = ReadFile(path, kMaxSize);
  if (!data.ok()) return Failure{ErrorCode::kPolicy, EscapeForTerminal(data.failure().message)};
  std::array<char, PATH_MAX> current{};
  if (!path.starts_with('/') && getcwd(current.data(), current.size()) == nullptr) {
    return ErrnoFailure(ErrorCode::kPolicy, "cannot find the current folder");
  }
  STOCKADE_TRY(const std::string absolute, ResolveHostPath(current.data(), path));
  return PolicySource{.directory = absolute.substr(0, absolute.rfind('/') + 1),
                      .path = absolute,
                      .data = *std::move(data)};
}

Result<PolicySource> PolicySource::FromJson(const Json& source) {
  PolicySource read{.directory = std::string(source["directory"].StringOr("")),
                    .path = std::string(source["path"].StringOr(""))};
  if (const Json* document = source.Find("document")) {
    read.document = *document;
  } else if (!source.is_null()) {
    const std::string* encoded = source["data"].string();
    std::optional<std::string> data = encoded != nullptr ? DecodeBase64(*encoded) : std::nullopt;
    if (!data) return Failure{ErrorCode::kInvalid, "a policy source needs a document or data"};
    read.data = *std::move(data);
  }

  const Json& options = source["overrides"];
  read.overrides.directory = options["directory"].StringOr("");
  for (const auto& [name, option] : kOptions) {
    if (const Json* value = options.Find(name)) read.overrides.*option = value->StringOr("");
  }
  for (const auto& [name, list] : kLists) {
    const Json::Array* items = options[name].array();
    if (items == nullptr) continue;
    for (const Json& item : *items) (read.overrides.*list).emplace_back(item.StringOr(""));
  }
  return read;
}

Json PolicySource::ToJson() const {
  Json source = Json::Object{{"directory", directory}, {"path", path}};
  source.Set(document ? "document" : "data", document ? *document : EncodeBase64(data));

  Json options;
  for (const auto& [name, option] : kOptions) {
    if (overrides.*option) options.Set(name, *(overrides.*option));
  }
  for (const auto& [name, list] : kLists) {
    const std::vector<std::string>& items = overrides.*list;
    if (!items.empty()) options.Set(name, Json::Array(items.begin(), items.end()));
  }
  if (!options.is_null()) {
    options.Set("directory", overrides.directory);
    source.Set("overrides", std::move(options));
  }
  return source;
}

}  // namespace stockade
