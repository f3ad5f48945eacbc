// What this user's supervisors last said about their sandboxes. None is ever waited for.
#ifndef STOCKADE_CLI_TOP_SURVEY_H_
#define STOCKADE_CLI_TOP_SURVEY_H_

#include <sys/types.h>

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/event_loop.h"
#include "base/json.h"
#include "base/result.h"
#include "cli/top_question.h"

namespace stockade::top {

// So much of an id is shown.
inline constexpr size_t kShortId = 8;

struct Sighting {
  std::string_view id() const { return now["id"].StringOr(""); }
  std::string_view short_id() const { return id().substr(0, kShortId); }

  Json now;            // What Sandbox::Describe gives, with "owner" and "supervisor".
  Json before;         // Its figures at the look before, or null.
  std::string socket;  // Its supervisor's.
  bool stale = false;  // That has since stopped answering.
};

class Survey {
 public:
  // `on_change` comes whenever a supervisor has answered, gone, or turned out to be silent.
  Survey(EventLoop& loop, std::function<void()> on_change);

  // Looks for new supervisors, and asks all that do not still owe an answer.
  Status Refresh();
  // Whether all have answered, or are silent.
  bool settled() const;

  // By owner, and then oldest first. They last until the next turn of the loop.
  std::vector<const Sighting*> Sightings() const;
  // The process ids of the supervisors that do not answer.
  std::vector<pid_t> Silent() const;

  // `done` comes from the loop. After a failure for want of an answer, it may come once more.
  void Kill(const Sighting& sighting, const std::function<void(Status)>& done);

 private:
  struct Source {
    pid_t pid = 0;
    std::optional<Question> question;
    bool silent = false;
    std::vector<Sighting> sightings;
  };

  void Ask(const std::string& name);
  void OnAnswer(const std::string& name, const Json& answer);
  void OnSilence(const std::string& name);

  EventLoop& loop_;
  std::function<void()> on_change_;
  std::map<std::string, Source> sources_;  // By the socket's name.
  std::list<std::optional<Question>> kills_;
};

}  // namespace stockade::top

#endif  // STOCKADE_CLI_TOP_SURVEY_H_
