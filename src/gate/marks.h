// The marks that a sandbox carries.
#ifndef STOCKADE_GATE_MARKS_H_
#define STOCKADE_GATE_MARKS_H_

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stockade {

class Marks {
 public:
  using Watchers = std::list<std::function<void()>>;

  // `cause` can be followed by "marked this sandbox": "calling read_inbox".
  void Set(const std::vector<std::string>& marks, std::string_view cause);
  // If it carries any of them, a clause that says which, and why.
  std::optional<std::string> FindAny(const std::vector<std::string>& marks) const;

  // Each is called after a mark is set for the first time, and must leave the list alone.
  Watchers& watchers() { return watchers_; }

 private:
  std::map<std::string, std::string> causes_;
  Watchers watchers_;
};

}  // namespace stockade

#endif  // STOCKADE_GATE_MARKS_H_
