#include "gate/marks.h"

#include "base/text.h"

namespace stockade {

void Marks::Set(const std::vector<std::string>& marks, std::string_view cause) {
  const size_t before = causes_.size();
  for (const std::string& mark : marks) causes_.try_emplace(mark, cause);
  if (causes_.size() == before) return;
  for (const auto& watcher : watchers_) watcher();
}

std::optional<std::string> Marks::FindAny(const std::vector<std::string>& marks) const {
  for (const std::string& mark : marks) {
    const auto found = causes_.find(mark);
    if (found == causes_.end()) continue;
    return Concat(found->second, " marked this sandbox ", Quoted(mark), " for good");
  }
  return std::nullopt;
}

}  // namespace stockade
