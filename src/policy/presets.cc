#include <algorithm>
#include <array>

#include "base/text.h"
#include "policy/mirrors.h"
#include "policy/network_draft.h"

namespace stockade {
namespace {

struct Preset {
  std::string_view name;
  std::string_view client;
  Result<ClientSetup> (*ask)(const Surroundings&);
};

constexpr auto kPackagePresets = std::to_array<Preset>(
    {{"pypi", "pip", AskPip}, {"npm", "npm", AskNpm}, {"apt", "apt", AskApt}});

// Repositories, the API, archives, single files, releases and large files.
constexpr auto kGithubHosts = std::to_array<std::string_view>(
    {"github.com", "api.github.com", "codeload.github.com", "raw.githubusercontent.com",
     "objects.githubusercontent.com", "release-assets.githubusercontent.com",
     "media.githubusercontent.com", "github-cloud.githubusercontent.com"});

Status AddMirror(const ClientSetup::Mirror& mirror, const Endpoint& server, std::string_view preset,
                 NetworkDraft& draft) {
  NetworkPolicy& policy = draft.policy;
  const Url& url = mirror.url;
  const AllowedHost entry{HostPattern(server), std::string(preset), true};
  const auto same = [&entry](const AllowedHost& other) {
    return other.pattern == entry.pattern && other.preset == entry.preset;
  };
  if (std::ranges::none_of(policy.allow, same)) policy.allow.push_back(entry);

  const MirrorLogin login{server, url.scheme == "https",
                          url.path.ends_with('/') ? url.path : url.path + '/',
                          mirror.authorization.empty() ? url.BasicLogin() : mirror.authorization};
  if (login.authorization.empty() || std::ranges::count(policy.logins, login) > 0) return {};
  if (EscapeForTerminal(login.authorization) != login.authorization) {
    return Failure{ErrorCode::kPolicy,
                   Concat("the login for ", server.ToString(), " is not one line of text")};
  }
  policy.logins.push_back(login);
  draft.secrets.Hide(login.authorization.substr(login.authorization.find(' ') + 1));
  // Without a password, the user's name is a token.
  draft.secrets.Hide(url.password.empty() ? url.user : url.password);
  return {};
}

Status AddPackagePreset(const Preset& preset, NetworkDraft& draft) {
  Result<ClientSetup> setup = preset.ask(draft.surroundings);
  if (!setup.ok() || setup->mirrors.empty()) {
    const Failure lack{
        ErrorCode::kPolicy,
        Concat("the preset ", Quoted(preset.name), " allows the hosts that this machine's ",
               preset.client, " uses, but ", setup.ok() ? "it uses none" : setup.failure().message,
               "; set up ", preset.client, " here, or list the hosts by name")};
    return draft.surroundings.Excuse(lack) ? Status() : lack;
  }
  for (const ClientSetup::Mirror& mirror : setup->mirrors) {
    STOCKADE_TRY(const Endpoint server, mirror.url.HttpServer());
    STOCKADE_CHECK(AddMirror(mirror, server, preset.name, draft));
    // A Linux guest resolves this name itself.
    if (server.host.text() != "localhost") continue;
    STOCKADE_TRY(const Endpoint loopback, Endpoint::Parse("127.0.0.1", server.port));
    STOCKADE_CHECK(AddMirror(mirror, loopback, preset.name, draft));
  }
  for (const std::string& path : setup->login_files) draft.secrets.HideFile(path);
  AddHostAuthority(setup->authority_file, draft);
  std::ranges::move(setup->guest_variables, std::back_inserter(draft.policy.guest_variables));
  std::ranges::move(setup->apt_sources, std::back_inserter(draft.policy.apt_sources));
  return {};
}

}  // namespace

Names PresetNames() { return {"pypi", "npm", "apt", "github"}; }

Status AddPreset(std::string_view name, NetworkDraft& draft) {
  if (std::ranges::count(draft.policy.allow, name, &AllowedHost::preset) > 0) return {};
  const auto* preset = std::ranges::find(kPackagePresets, name, &Preset::name);
  if (preset != kPackagePresets.end()) return AddPackagePreset(*preset, draft);
  for (const std::string_view host : kGithubHosts) {
    STOCKADE_TRY(HostPattern pattern, HostPattern::Parse(host));
    draft.policy.allow.push_back({std::move(pattern), std::string(name)});
  }
  return {};
}

}  // namespace stockade
