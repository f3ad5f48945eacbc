#include "policy/mirrors.h"

#include <algorithm>
#include <map>

#include "base/base64.h"
#include "base/json.h"
#include "base/text.h"

namespace stockade {
namespace {

using Settings = std::map<std::string, std::string>;

// No command of pip's prints its defaults, or the host from which its default index serves files.
constexpr const char* kPipQuestion =
    "import json; from pip._internal.commands import create_command; "
    "from pip._internal.models.index import PyPI; "
    "options = create_command('install').parse_args([])[0]; "
    "print(json.dumps(dict(vars(options), default=PyPI.simple_url, "
    "files=PyPI.file_storage_domain), default=str))";

Result<Json> AskForJson(const Surroundings& surroundings, const std::vector<std::string>& command) {
  STOCKADE_TRY(const std::string text, surroundings.Ask(command));
  Result<Json> answer = Json::Parse(text);
  if (answer.ok() && answer->object() != nullptr) return answer;
  return Failure{ErrorCode::kPolicy, Concat(command.front(), " printed no settings")};
}

std::vector<std::string> TextsOf(const Json& list) {
  std::vector<std::string> texts;
  if (list.array() == nullptr) return texts;
  for (const Json& item : *list.array()) texts.emplace_back(item.StringOr(""));
  return texts;
}

void SetForGuest(ClientSetup& setup, std::string name, std::vector<std::string> values) {
  std::erase(values, "");
  if (!values.empty()) setup.guest_variables.emplace_back(std::move(name), Join(values, " "));
}

std::vector<std::string> AddAll(ClientSetup& setup, std::vector<std::string> urls) {
  for (std::string& url : urls) url = setup.Add(url);
  return urls;
}

std::string ExpandVariables(std::string_view text, const Surroundings& surroundings) {
  std::string expanded;
  for (size_t at = 0, end = 0; (at = text.find("${")) != std::string::npos &&
                               (end = text.find('}', at)) != std::string::npos;) {
    std::string name(text.substr(at + 2, end - at - 2));
    if (name.ends_with('?')) name.pop_back();
    expanded += Concat(text.substr(0, at), surroundings.Variable(name).value_or(""));
    text.remove_prefix(end + 1);
  }
  return Concat(expanded, text);
}

Settings ReadNpmrc(const std::string& path, const Surroundings& surroundings) {
  Settings settings;
  const Result<std::string> text = surroundings.Read(path);
  if (!text.ok()) return settings;
  for (const std::string_view line : Split(*text, '\n')) {
    const size_t equals = line.find('=');
    if (equals == std::string::npos || Trim(line).find_first_of(";#") == 0) continue;
    std::string_view value = Trim(line.substr(equals + 1));
    const bool quoted = value.size() >= 2 && value.find_first_of("\"'") == 0;
    value = quoted ? value.substr(1, value.rfind(value[0]) - 1)
                   : Trim(value.substr(0, value.find_first_of(";#")));
    settings[ExpandVariables(Trim(line.substr(0, equals)), surroundings)] =
        ExpandVariables(value, surroundings);
  }
  return settings;
}

// npm files a login under its registry's URL, or under any folder above that.
std::string FindNpmLogin(const Url& url, Settings& settings) {
  std::string folder = Concat("//", url.authority, url.path, '/');
  while (folder.size() > 2) {
    const auto get = [&](std::string_view key) { return settings[Concat(folder, ':', key)]; };
    if (!get("_authToken").empty()) return "Bearer " + get("_authToken");
    if (!get("_auth").empty()) return "Basic " + get("_auth");
    if (!get("username").empty()) {
      return Url{.user = get("username"), .password = DecodeBase64(get("_password")).value_or("")}
          .BasicLogin();
    }
    folder.resize(folder.ends_with('/') ? folder.size() - 1 : folder.rfind('/') + 1);
  }
  return "";
}

// For "mirror+file:PATH", the mirrors that the file lists.
std::vector<std::string> ListAptMirrors(std::string_view uri, const Surroundings& surroundings) {
  constexpr std::string_view kListed = "mirror+file:";
  if (!uri.starts_with(kListed)) return {std::string(uri)};
  uri = uri.substr(0, uri.find_last_not_of('/') + 1).substr(kListed.size());
  std::vector<std::string> mirrors;
  const Result<std::string> text = surroundings.Read(std::string(uri));
  if (!text.ok()) return mirrors;
  for (const std::string_view line : Split(*text, '\n')) {
    mirrors.emplace_back(line.substr(0, line.find_first_of(" \t")));
  }
  return mirrors;
}

}  // namespace

std::string ClientSetup::Add(std::string_view text) {
  const Result<Url> url = Url::Parse(text);
  if (!url.ok() || !url->HttpServer().ok()) return "";
  mirrors.push_back({*url});
  return url->Public();
}

Result<ClientSetup> AskPip(const Surroundings& surroundings) {
  // An environment that uv made has no pip, but the system's reads the same settings.
  const std::string python = surroundings.Variable("STOCKADE_PYTHON").value_or("");
  Result<Json> answer = Failure{};
  if (!python.empty()) answer = AskForJson(surroundings, {python, "-I", "-c", kPipQuestion});
  if (!answer.ok()) answer = AskForJson(surroundings, {"python3", "-I", "-c", kPipQuestion});
  STOCKADE_TRY(const Json pip, std::move(answer));

  ClientSetup setup{.authority_file = std::string(pip["cert"].StringOr(""))};
  if (pip["no_index"].IsTrue() || pip["no_index"].IntegerOr(0) != 0) {
    SetForGuest(setup, "PIP_NO_INDEX", {"1"});
  } else {
    const std::string index = setup.Add(pip["index_url"].StringOr(""));
    SetForGuest(setup, "PIP_INDEX_URL", {index});
    SetForGuest(setup, "UV_DEFAULT_INDEX", {index});
    SetForGuest(setup, "PIP_EXTRA_INDEX_URL", AddAll(setup, TextsOf(pip["extra_index_urls"])));
  }
  SetForGuest(setup, "PIP_FIND_LINKS", AddAll(setup, TextsOf(pip["find_links"])));
  SetForGuest(setup, "PIP_TRUSTED_HOST", TextsOf(pip["trusted_hosts"]));

  const Result<Url> usual = Url::Parse(pip["default"].StringOr(""));
  const auto is_usual = [&usual](const ClientSetup::Mirror& mirror) {
    return mirror.url.authority == usual->authority;
  };
  if (usual.ok() && std::ranges::any_of(setup.mirrors, is_usual)) {
    setup.Add(Concat("https://", pip["files"].StringOr("")));
  }
  return setup;
}

Result<ClientSetup> AskNpm(const Surroundings& surroundings) {
  STOCKADE_TRY(const Json npm, AskForJson(surroundings, {"npm", "config", "list", "--json",
                                                         "--logs-max=0", "--no-update-notifier"}));
  ClientSetup setup{.authority_file = std::string(npm["cafile"].StringOr(""))};

  // npm prints no login, and no URL that holds one, so those come from where it would read them.
  Settings settings;
  for (const char* key : {"userconfig", "globalconfig"}) {
    const std::string path(npm[key].StringOr(""));
    Settings more = ReadNpmrc(path, surroundings);
    const auto holds_login = [](const auto& entry) {
      const Result<Url> url = Url::Parse(entry.second);
      return entry.first.find(":_") != std::string::npos || (url.ok() && !url->user.empty());
    };
    if (std::ranges::any_of(more, holds_login)) setup.login_files.push_back(path);
    settings.merge(more);
  }
  for (const char* name : {"NPM_CONFIG_REGISTRY", "npm_config_registry"}) {
    const std::string value = surroundings.Variable(name).value_or("");
    if (!value.empty()) settings["registry"] = value;
  }
  for (const auto& [key, value] : *npm.object()) {
    if (value.string() != nullptr && value.string()->find("***") == std::string::npos) {
      settings[key] = *value.string();
    }
  }

  for (const auto& [key, value] : Settings(settings)) {
    if (key != "registry" && !(key.starts_with('@') && key.ends_with(":registry"))) continue;
    const std::string registry = setup.Add(value);
    if (registry.empty()) continue;
    setup.mirrors.back().authorization = FindNpmLogin(setup.mirrors.back().url, settings);
    SetForGuest(setup, "npm_config_" + key, {registry});
  }
  return setup;
}

Result<ClientSetup> AskApt(const Surroundings& surroundings) {
  STOCKADE_TRY(const std::string text,
               surroundings.Ask({"apt-get", "indextargets", "--no-release-info", "--format",
                                 "$(TARGET_OF) $(REPO_URI) $(RELEASE) $(COMPONENT)"}));
  ClientSetup setup;
  for (const std::string_view line : Split(text, '\n')) {
    Names words = Split(line, ' ');
    if (words.size() != 4) continue;
    if (words.back().starts_with('$')) words.pop_back();  // A flat repository has no component.
    std::vector<std::string> mirrors = AddAll(setup, ListAptMirrors(words[1], surroundings));
    std::erase(mirrors, "");
    if (mirrors.empty()) continue;
    words[1] = mirrors.front();
    const std::string source = Join(words, " ");
    if (std::ranges::count(setup.apt_sources, source) == 0) setup.apt_sources.push_back(source);
  }
  return setup;
}

}  // namespace stockade
