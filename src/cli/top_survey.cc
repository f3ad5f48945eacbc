#include "cli/top_survey.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "serve/operator_socket.h"

namespace stockade::top {

Survey::Survey(EventLoop& loop, std::function<void()> on_change)
    : loop_(loop), on_change_(std::move(on_change)) {}

Status Survey::Refresh() {
  STOCKADE_TRY(std::set<std::string> names, FindOperatorSockets());
  // The kernel's list can skip a socket if others close while it is read.
  for (const auto& [name, source] : sources_) names.insert(name);
  for (const std::string& name : names) Ask(name);
  return {};
}

bool Survey::settled() const {
  return std::ranges::all_of(
      sources_, [](const auto& entry) { return !entry.second.question || entry.second.silent; });
}

std::vector<const Sighting*> Survey::Sightings() const {
  std::multimap<int64_t, const Sighting*> by_owner;
  for (const auto& [name, source] : sources_) {
    for (const Sighting& seen : source.sightings) {
      by_owner.emplace(seen.now["owner"].IntegerOr(0), &seen);
    }
  }
  std::vector<const Sighting*> all;
  all.reserve(by_owner.size());
  for (const auto& [owner, seen] : by_owner) all.push_back(seen);
  return all;
}

std::vector<pid_t> Survey::Silent() const {
  std::vector<pid_t> pids;
  for (const auto& [name, source] : sources_) {
    if (source.silent) pids.push_back(source.pid);
  }
  return pids;
}

void Survey::Kill(const Sighting& sighting, const std::function<void(Status)>& done) {
  const Failure gone{ErrorCode::kClosed, Concat("sandbox ", sighting.short_id(), " has ended")};
  const Failure late{ErrorCode::kNetwork,
                     Concat("the supervisor of ", sighting.short_id(),
                            " does not answer; it will kill the sandbox if it goes on")};
  Fd socket = DialOperatorSocket(sighting.socket);
  if (!socket.valid()) return loop_.Post([done, gone] { done(gone); });
  const auto place = kills_.emplace(kills_.end());
  const auto on_answer = [this, place, done, gone](const Json& answer) {
    kills_.erase(place);
    done(answer["killed"].IsTrue() ? Status() : gone);
  };
  place->emplace(loop_, std::move(socket), Concat(kKillRequest, sighting.id()),
                 Question::Listener{on_answer, [done, late] { done(late); }});
}

void Survey::Ask(const std::string& name) {
  Source& source = sources_[name];
  if (source.question) return;
  Fd socket = DialOperatorSocket(name);
  if (!socket.valid()) {
    sources_.erase(name);
    return;
  }
  source.pid = PeerOfSameUser(socket).value_or(0);
  source.question.emplace(
      loop_, std::move(socket), kListRequest,
      Question::Listener{[this, name](const Json& answer) { OnAnswer(name, answer); },
                         [this, name] { OnSilence(name); }});
}

void Survey::OnAnswer(const std::string& name, const Json& answer) {
  Source& source = sources_.at(name);
  std::map<std::string_view, const Json*> earlier;
  for (const Sighting& seen : source.sightings) earlier[seen.id()] = &seen.now["figures"];

  std::vector<Sighting> sightings;
  if (const Json::Array* sandboxes = answer["sandboxes"].array()) {
    for (const Json& sandbox : *sandboxes) {
      Sighting seen{.now = sandbox, .socket = name};
      seen.now.Set("owner", answer["owner"]);
      seen.now.Set("supervisor", source.pid);
      if (const Json* figures = earlier[sandbox["id"].StringOr("")]) seen.before = *figures;
      sightings.push_back(std::move(seen));
    }
  }
  source.sightings = std::move(sightings);
  source.silent = false;
  source.question.reset();
  on_change_();
}

void Survey::OnSilence(const std::string& name) {
  Source& source = sources_.at(name);
  source.silent = true;
  for (Sighting& seen : source.sightings) seen.stale = true;
  on_change_();
}

}  // namespace stockade::top
